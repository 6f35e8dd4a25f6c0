#include <fmt/format.h>
#include <fmt/ranges.h>
#include <yaml-cpp/yaml.h>

#include "base/letters.hpp"
#include "base/lines.hpp"
#include "base/messages.hpp"
#include "base/words.hpp"
#include "read/formats/fabric/readers.hpp"
#include "read/formats/fabric/slurm_layout.hpp"

namespace topoplan::read::fabric {
namespace {

/// Slurm requires `topology` to be an item's first key.
bool starts_topology(std::string_view line) {
  const std::size_t key = line.find_first_not_of("-[{\"' \t");
  return key != std::string_view::npos && line.substr(0, key).find_first_of("-[") != std::string_view::npos &&
         begins_with(line.substr(key), "topology") && words::trim(line.substr(key + 8)).starts_with(':');
}

/// The text from its first topology to the end of its code fence. Lines keep their numbers.
std::string document_in(std::string_view text) {
  std::string document;
  bool started = false;
  for (Lines lines(text); lines.next() && !(started && lines.text().starts_with("```"));) {
    started = started || starts_topology(lines.text());
    document += started ? lines.whole().substr(lines.whole().starts_with('>') ? 1 : 0) : "";
    document += '\n';
  }
  return document;
}

std::size_t line_of(const YAML::Node& node) { return std::max(node.Mark().line, 0) + 1; }

/// Nothing if the key is absent or has no value.
std::optional<YAML::Node> find(const YAML::Node& map, std::string_view key) {
  if (!map.IsMap()) {
    fail_at(line_of(map), fmt::format("expected keys such as '{}:'", key));
  }
  std::optional<YAML::Node> found;
  for (const auto& item : map) {
    if (same_word(item.first.Scalar(), key) && !item.second.IsNull()) {
      if (found) {
        fail_at(line_of(item.first), fmt::format("'{}' is given twice", key));
      }
      found.emplace(item.second);
    }
  }
  return found;
}

YAML::Node need(const YAML::Node& map, std::string_view key) {
  if (const auto found = find(map, key)) {
    return *found;
  }
  fail_at(line_of(map), fmt::format("'{}' is missing", key));
}

YAML::Node as_list(const YAML::Node& node) {
  if (!node.IsSequence()) {
    fail_at(line_of(node), "expected a list, with a dash before each item");
  }
  return node;
}

void allow_only(const YAML::Node& map, std::initializer_list<std::string_view> keys) {
  for (const auto& item : map) {
    if (std::none_of(keys.begin(), keys.end(), [&](auto key) { return same_word(item.first.Scalar(), key); })) {
      fail_at(line_of(item.first), fmt::format("unknown key '{}'; expected {}", excerpt(item.first.Scalar()),
                                               fmt::join(keys.begin(), keys.end(), ", ")));
    }
  }
}

Point point_at(const YAML::Node& map, std::string_view key, std::size_t least) {
  constexpr std::size_t most = 65'535;
  Point point{};
  for (std::size_t axis = 0; axis < point.size(); ++axis) {
    const YAML::Node node = need(need(map, key), std::string_view("xyz").substr(axis, 1));
    const auto number = words::whole_number(node.Scalar());
    if (!number || *number < least || *number > most) {
      fail_at(line_of(node), fmt::format("'{}' needs whole numbers from {} to {}", key, least, most));
    }
    point[axis] = *number;
  }
  return point;
}

class EntryReader {
 public:
  /// Aliases can repeat a text any number of times, so what is read from it is limited too.
  explicit EntryReader(std::size_t text_size) : bytes_left_(16 * text_size) {}

  SlurmEntry read(const YAML::Node& item, Shape shape, std::string_view name_key) {
    SlurmEntry entry{.name = text_at(item, name_key), .line = line_of(item), .hosts = text_at(item, "nodes")};
    if (shape == Shape::tree) {
      allow_only(item, {name_key, "nodes", "children", "link_speed"});
      entry.children = text_at(item, "children");
    } else if (shape != Shape::torus) {
      allow_only(item, {name_key, "nodes"});
    } else {
      allow_only(item, {name_key, "nodes", "dims", "regions", "placements"});
      entry.sides = point_at(item, "dims", 1);
      entry.regions.push_back({.sides = entry.sides, .hosts = entry.hosts});
      if (const auto regions = find(item, "regions")) {
        for (const YAML::Node& region : as_list(*regions)) {
          entry.regions.push_back(
              {point_at(region, "anchor", 0), point_at(region, "dims", 1), text_at(region, "nodes")});
        }
      }
    }
    return entry;
  }

 private:
  /// A list of texts is joined by commas.
  std::string text_at(const YAML::Node& map, std::string_view key) {
    spend(map.size(), map);
    const auto node = find(map, key);
    if (!node || !node->IsSequence()) {
      return node ? scalar(*node) : "";
    }
    std::string text;
    for (const YAML::Node& item : *node) {
      text += scalar(item) + ',';
    }
    return text;
  }

  std::string scalar(const YAML::Node& node) {
    if (!node.IsScalar()) {
      fail_at(line_of(node), "expected a name or a host list");
    }
    spend(node.Scalar().size() + 1, node);
    return node.Scalar();
  }

  void spend(std::size_t bytes, const YAML::Node& node) {
    if (bytes > bytes_left_) {
      fail_at(line_of(node), "aliases repeat this too often");
    }
    bytes_left_ -= bytes;
  }

  std::size_t bytes_left_;
};

struct Kind {
  Shape shape;
  std::string_view key;
  std::string_view list_key;
  std::string_view name_key;
};

constexpr std::array kinds = {
    Kind{Shape::tree, "tree", "switches", "switch"}, Kind{Shape::block, "block", "blocks", "block"},
    Kind{Shape::ring, "ring", "rings", "ring"}, Kind{Shape::torus, "torus3d", "toruses", "name"}};

/// `scontrol show topoconf` prints every kind, and leaves empty those that the topology is not.
const Kind* kind_of(const YAML::Node& topology) {
  const auto* const found = std::find_if(kinds.begin(), kinds.end(), [&](const Kind& kind) {
    const auto definition = find(topology, kind.key);
    const auto is_filled = [](const auto& item) { return item.second.size() > 0 || item.second.IsScalar(); };
    return definition && (!definition->IsMap() || std::any_of(definition->begin(), definition->end(), is_filled));
  });
  return found == kinds.end() ? nullptr : found;
}

Cabling read_topology(const YAML::Node& topology, std::size_t text_size) {
  if (const Kind* kind = kind_of(topology)) {
    EntryReader reader(text_size);
    std::vector<SlurmEntry> entries;
    for (const YAML::Node& item : as_list(need(need(topology, kind->key), kind->list_key))) {
      entries.push_back(reader.read(item, kind->shape, kind->name_key));
    }
    return lay_out(kind->shape, entries);
  }
  fail_at(line_of(topology),
          fmt::format("the topology '{}' is flat, or no tree, block, ring or torus3d, so it lists no nodes; choose "
                      "another with --topology-name, or give a host list from `sinfo -h -o %N`",
                      excerpt(need(topology, "topology").Scalar())));
}

/// Sites keep their racks as blocks, beside the tree of their network.
Domains blocks_among(const YAML::Node& topologies, std::size_t text_size) {
  for (const YAML::Node& topology : topologies) {
    if (const Kind* kind = kind_of(topology); kind != nullptr && kind->shape == Shape::block) {
      try {
        return read_topology(topology, text_size).domains;
      } catch (const Error&) {
        return {};  // Blocks that list no nodes yet are no fault of the topology that was asked for.
      }
    }
  }
  return {};
}

Cabling read_chosen(const YAML::Node& topologies, std::string_view name, std::size_t text_size) {
  constexpr std::size_t most_topologies = 1024;
  if (topologies.size() > most_topologies) {
    throw Error(fmt::format("a topology.yaml can have at most {} topologies", most_topologies));
  }
  std::optional<std::size_t> chosen;
  std::vector<std::string> names;
  for (const YAML::Node& topology : topologies) {
    const std::string own_name = need(topology, "topology").Scalar();
    const auto is_default = find(topology, "cluster_default");
    if (!chosen && (name.empty() ? is_default && is_default->as<bool>() : own_name == name)) {
      chosen = names.size();
    }
    names.push_back(excerpt(own_name));
  }
  const std::string choices = excerpt(fmt::format("{}", fmt::join(names, ", ")), 300);
  if (!chosen && !name.empty()) {
    throw Error(fmt::format("there is no topology '{}'; choose from {}", excerpt(name), choices));
  }
  Cabling cabling = read_topology(topologies[chosen.value_or(0)], text_size);
  if (!cabling.is_blocks) {
    cabling.domains = blocks_among(topologies, text_size);
  }
  if (name.empty() && names.size() > 1) {
    cabling.warnings.push_back(fmt::format("read the {} topology, '{}'; --topology-name chooses from {}",
                                           chosen ? "default" : "first", names[chosen.value_or(0)], choices));
  }
  return cabling;
}

}  // namespace

bool is_slurm_yaml(std::string_view text) {
  // A list item in prose can start with "topology:" too.
  bool has_topology = false;
  for (Lines lines(text); lines.next();) {
    has_topology = has_topology || starts_topology(lines.text());
    for (const std::string_view key : {"tree:", "block:", "ring:", "torus3d:", "flat:", "cluster_default:"}) {
      if (has_topology && (begins_with(lines.text(), key) ||
                           (lines.text().find('{') != std::string_view::npos && mentions(lines.text(), key)))) {
        return true;
      }
    }
  }
  return false;
}

Cabling read_slurm_yaml(std::string_view text, std::string_view name) {
  try {
    return read_chosen(as_list(YAML::Load(document_in(text))), name, text.size());
  } catch (const YAML::Exception& error) {
    fail_at(std::max(error.mark.line, 0) + 1, "malformed YAML: " + excerpt(error.msg));
  }
}

}  // namespace topoplan::read::fabric
