#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <deque>
#include <limits>
#include <span>

#include "base/json_reader.hpp"
#include "base/letters.hpp"
#include "base/messages.hpp"
#include "model/spellings.hpp"
#include "read/formats/topology_json.hpp"

namespace topoplan::read {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t max_warnings = 10'000;
constexpr std::size_t max_unknown_keys = 20;

constexpr std::array file_keys = {"format"sv, "version"sv, "nodes"sv, "links"sv, "warnings"sv};
constexpr std::array node_keys = {"id"sv,     "kind"sv,     "host"sv,       "ordinal"sv, "name"sv, "memory"sv,
                                  "gflops"sv, "forwards"sv, "aggregates"sv, "bus_id"sv,  "cores"sv};
constexpr std::array link_keys = {"from"sv,          "to"sv,         "kind"sv,   "bandwidth"sv, "latency"sv,
                                  "count"sv,         "generation"sv, "status"sv, "directed"sv,  "bandwidth_origin"sv,
                                  "latency_origin"sv};

/// Whether the words differ only in letter case, in a letter or two after the first, or by a tail such as "_gbps".
bool resembles(std::string_view word, std::string_view key) {
  if (begins_with(word, key) && key.size() > 4) {
    return true;
  }
  const std::size_t slips = key.size() > 5 ? 2 : 1;
  const auto [left, right] = std::mismatch(word.begin(), word.end(), key.begin(), key.end(), same_letter);
  if (left == word.begin()) {
    return false;
  }
  word.remove_prefix(left - word.begin());
  key.remove_prefix(right - key.begin());
  while (!word.empty() && !key.empty() && same_letter(word.back(), key.back())) {
    word.remove_suffix(1);
    key.remove_suffix(1);
  }
  const bool swapped = word.size() == 2 && key.size() == 2 && word[0] == key[1] && word[1] == key[0];
  return swapped || std::max(word.size(), key.size()) <= slips;
}

/// Runs a step that knows nothing of files, and gives its Error a line.
template <typename Step>
auto on_line(std::size_t line, const Step& step) {
  try {
    return step();
  } catch (const Error& error) {
    fail_at(line, excerpt(error.what(), 400));
  }
}

template <typename Enum, std::size_t N>
Enum choice(const JsonValue& value, const std::array<std::string_view, N>& names) {
  const auto found =
      std::find_if(names.begin(), names.end(), [&](std::string_view name) { return same_word(value.string(), name); });
  if (found == names.end()) {
    value.must_be(fmt::format("one of {}", fmt::join(names, ", ")));
  }
  return static_cast<Enum>(found - names.begin());
}

int small_whole(const JsonValue& value) { return static_cast<int>(value.whole(std::numeric_limits<int>::max())); }

template <typename Quantity>
Quantity quantity(const JsonValue& value, Quantity (*parse)(std::string_view)) {
  if (value.is_string()) {
    return on_line(value.line(), [&] { return parse(value.string()); });
  }
  if (!value.is_number() || value.number() < 0) {
    value.must_be("a number that is not negative, or a string with a unit");
  }
  if constexpr (std::is_same_v<Quantity, Bytes>) {
    return Bytes(value.whole());
  } else {
    return Quantity(value.number());
  }
}

Processor processor_in(const JsonValue& object) {
  Processor processor{.arch = object.at("arch").string()};
  for (const JsonValue& member : object.members()) {
    if (member.is_null()) {
      continue;
    }
    if (member.key() == "vendor"sv) {
      processor.vendor = member.string();
    } else if (member.key() == "family"sv) {
      processor.family = small_whole(member);
    } else if (member.key() == "model"sv) {
      processor.model = small_whole(member);
    }
  }
  return processor;
}

/// Files of version 1 are older than these keys, and may hold a user's note under one, or under one like it. So a value
/// of another shape counts as a note, and node_keys does not list them.
bool set_runtime_field(Node& node, const JsonValue& value) {
  const std::string_view key = value.key();
  const bool is_note = value.is_string() || value.is_number();
  if (key == "unmasked_ordinal"sv && value.is_number()) {
    node.unmasked_ordinal = small_whole(value);
  } else if (key == "rdma_ports"sv && !is_note) {
    node.rdma_ports.resize(value.elements().size());
    std::ranges::transform(value.elements(), node.rdma_ports.begin(), &JsonValue::string);
  } else if (key == "processor"sv && !is_note && value.find("arch") != nullptr) {
    node.processor = processor_in(value);
  } else if (key == "slurm_name"sv && value.is_string()) {
    node.slurm_name = value.string();
  } else if (key == "slot"sv && value.is_string()) {
    node.slot = value.string();
  } else {
    return false;
  }
  return true;
}

/// False if a node has no such key.
bool set_field(Node& node, const JsonValue& value) {
  const std::string_view key = value.key();
  if (key == "id"sv) {
    node.id = value.string();
  } else if (key == "kind"sv) {
    node.kind = choice<NodeKind>(value, node_kind_names);
  } else if (key == "host"sv) {
    node.host = value.string();
  } else if (key == "ordinal"sv) {
    node.ordinal = small_whole(value);
  } else if (key == "name"sv) {
    node.name = value.string();
  } else if (key == "memory"sv) {
    node.memory = quantity(value, parse_bytes);
  } else if (key == "gflops"sv) {
    node.gflops = value.number();
  } else if (key == "forwards"sv) {
    node.forwards = value.boolean();
  } else if (key == "aggregates"sv) {
    node.aggregates = value.boolean();
  } else if (key == "bus_id"sv) {
    node.bus_id = value.string();
  } else if (key == "cores"sv && value.is_string()) {  // A number is a user's own note of how many there are.
    node.cores = value.string();
  } else {
    return set_runtime_field(node, value);
  }
  return true;
}

/// A file's bare number is in bytes per second however small it is, even in quotes.
Bandwidth bandwidth_in_file(std::string_view text) {
  const bool is_bare = text.find_first_not_of("0123456789.eE+- ") == std::string_view::npos &&
                       text.find_first_of("0123456789") != std::string_view::npos;
  return parse_bandwidth(is_bare ? std::string(text) + " B/s" : std::string(text));
}

/// False if a link has no such key.
bool set_field(Link& link, const JsonValue& value) {
  const std::string_view key = value.key();
  if (key == "kind"sv) {
    link.kind = choice<LinkKind>(value, link_kind_names);
  } else if (key == "bandwidth"sv) {
    link.bandwidth = quantity(value, bandwidth_in_file);
  } else if (key == "latency"sv) {
    link.latency = quantity(value, parse_duration);
  } else if (key == "count"sv) {
    link.count = small_whole(value);
  } else if (key == "generation"sv) {
    link.generation = small_whole(value);
  } else if (key == "status"sv) {
    link.status = choice<LinkStatus>(value, link_status_names);
  } else if (key == "directed"sv) {
    link.directed = value.boolean();
  } else if (key == "bandwidth_origin"sv) {
    link.bandwidth_origin = choice<Origin>(value, origin_names);
  } else if (key == "latency_origin"sv) {
    link.latency_origin = choice<Origin>(value, origin_names);
  } else {
    return key == "from"sv || key == "to"sv;
  }
  return true;
}

class TopologyReader {
 public:
  Topology read(std::string_view text) {
    const JsonValue root = read_json(text, {.name = "topoplan-topology", .version = 1},
                                     {{"nodes", [this](const JsonValue& value) { take_node(value); }},
                                      {"links", [this](const JsonValue& value) { take_link(value); }},
                                      {"warnings", [this](const JsonValue& value) { take_warning(value); }}});
    for (const JsonValue& member : root.members()) {
      if (std::find(file_keys.begin(), file_keys.end(), member.key()) == file_keys.end()) {
        note_unknown(root, member, file_keys);
      }
    }
    // Both must be there, so that a misspelt "links" cannot pass for a machine that has none.
    const JsonValue& nodes = root.at("nodes");
    static_cast<void>(root.at("links"));
    if (topology_.nodes().empty()) {
      nodes.fail("the topology has no nodes");
    }
    for (const NamedLink& link : early_links_) {
      add(link);
    }
    return std::move(topology_);
  }

 private:
  struct End {
    std::string id;
    std::uint32_t line = 0;
  };
  struct NamedLink {
    End from;
    End to;
    Link link;
  };

  template <typename Target>
  void set_fields(Target& target, const JsonValue& object, std::span<const std::string_view> keys) {
    for (const JsonValue& member : object.members()) {
      if (!member.is_null() && !set_field(target, member)) {
        note_unknown(object, member, keys);
      }
    }
  }

  void take_node(const JsonValue& object) {
    Node node;
    set_fields(node, object, node_keys);
    static_cast<void>(object.at("id"));
    static_cast<void>(object.at("kind"));
    on_line(object.line(), [&] { return topology_.add_node(std::move(node)); });
  }

  void take_link(const JsonValue& object) {
    const JsonValue& from = object.at("from");
    const JsonValue& to = object.at("to");
    NamedLink named{{from.string(), from.line()}, {to.string(), to.line()}, {}};
    named.link.line = object.line();
    set_fields(named.link, object, link_keys);
    if (!topology_.nodes().empty()) {
      add(named);
    } else if (early_links_.size() < Topology::max_links) {
      early_links_.push_back(std::move(named));
    } else {
      object.fail(fmt::format("a topology can have at most {} links", Topology::max_links));
    }
  }

  void take_warning(const JsonValue& value) {
    if (++warnings_ > max_warnings) {
      value.fail(fmt::format("a topology file can hold at most {} warnings", max_warnings));
    }
    topology_.warn(value.string());
  }

  void add(const NamedLink& named) {
    Link link = named.link;
    link.from = on_line(named.from.line, [&] { return topology_.index(named.from.id); });
    link.to = on_line(named.to.line, [&] { return topology_.index(named.to.id); });
    on_line(link.line, [&] { topology_.add_link(link); });
  }

  /// Users annotate their files, so an unknown key is only named, unless it looks meant for one that the object lacks.
  void note_unknown(const JsonValue& object, const JsonValue& member, std::span<const std::string_view> keys) {
    for (const std::string_view key : keys) {
      if (resembles(member.key(), key) && object.find(key) == nullptr) {
        member.fail(fmt::format(R"(unknown key "{}"; did you mean "{}"?)", excerpt(member.key()), key));
      }
    }
    if (std::find(unknown_keys_.begin(), unknown_keys_.end(), member.key()) != unknown_keys_.end()) {
      return;
    }
    if (unknown_keys_.size() == max_unknown_keys) {
      topology_.warn("further unknown keys are ignored");
      return;
    }
    unknown_keys_.push_back(member.key());
    topology_.warn(fmt::format("line {}: the unknown key \"{}\" is ignored", member.line(), excerpt(member.key())));
  }

  Topology topology_;
  std::deque<NamedLink> early_links_;  ///< Listed before the nodes, as in a file with sorted keys.
  std::vector<std::string> unknown_keys_;
  std::size_t warnings_ = 0;
};

}  // namespace

Topology read_topology_json(std::string_view text) { return TopologyReader().read(text); }

}  // namespace topoplan::read
