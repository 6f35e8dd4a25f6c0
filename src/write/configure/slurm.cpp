#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/disjoint_sets.hpp"
#include "base/letters.hpp"
#include "base/messages.hpp"
#include "base/words.hpp"
#include "model/host_list.hpp"
#include "model/runtime_names.hpp"
#include "model/structure/hosts.hpp"
#include "model/structure/structure.hpp"
#include "topoplan/configure.hpp"

namespace topoplan {
namespace write::configure {
namespace {

using Names = std::vector<std::string_view>;

/// Slurm's lists have no quotes, and give meanings to other characters.
bool is_name_letter(char letter) {
  return is_letter(letter) || is_digit(letter) || letter == '-' || letter == '_' || letter == '.';
}

/// Slurm's name for each of the hosts.
Names names_in_slurm(const Topology& topology, const Hosts& hosts) {
  for (const Node& node : topology.nodes()) {
    if (node.host.empty() && node.kind != NodeKind::switch_) {
      throw Error(fmt::format("Slurm needs host names, and '{}' has none", excerpt(node.id)));
    }
  }
  if (hosts.all().empty() || hosts.all().front().name.empty()) {
    throw Error("the topology has no hosts");
  }
  const auto in_slurm = slurm_names(topology);
  Names names;
  for (const Host& host : hosts.all()) {
    if (!std::ranges::all_of(names.emplace_back(in_slurm.at(host.name)), is_name_letter)) {
      throw Error(fmt::format("'{}' is not a host name that Slurm can read", excerpt(names.back())));
    }
  }
  return names;
}

class SwitchTree {
 public:
  explicit SwitchTree(const Topology& topology) : topology_(topology), hosts_(topology) {
    for (const Link& link : topology.links()) {
      add_link(link);
    }
    check_hosts();
    if (!links_lead_up()) {
      order_by_distance();
    }
  }

  Configuration write() && {
    for (auto& [index, each] : switches_) {
      each.name = unused_name(index < topology_.nodes().size() ? topology_.nodes()[index].id : "top");
    }
    file_.text = "# For TopologyPlugin=topology/tree\n";
    for (const auto& [index, each] : switches_) {
      Names members;
      for (const std::size_t host : each.hosts) {
        members.push_back(host_names_[host]);
      }
      for (const NodeIndex child : each.children) {
        members.push_back(switches_[child].name);
      }
      if (!members.empty()) {
        file_.text += fmt::format("SwitchName={} {}={}\n", each.name, each.hosts.empty() ? "Switches" : "Nodes",
                                  host_list(members));
      }
    }
    return std::move(file_);
  }

 private:
  struct Switch {
    std::string name{};
    std::set<std::size_t> hosts{};
    std::set<NodeIndex> children{};
    std::set<NodeIndex> parents{};
  };

  void add_link(const Link& link) {
    const std::uint32_t from = hosts_.number_of(link.from);
    const std::uint32_t to = hosts_.number_of(link.to);
    if (link.status != LinkStatus::active || is_scale_up(link.kind) || link.from == link.to ||
        (from != absent && from == to)) {
      return;
    }
    if (from == absent && to == absent) {
      switches_[link.to].children.insert(link.from);
      switches_[link.from].parents.insert(link.to);
    } else if (from == absent || to == absent) {
      switches_[from == absent ? link.from : link.to].hosts.insert(from == absent ? to : from);
    } else {
      throw Error(fmt::format("Slurm's tree joins hosts by switches, but '{}' and '{}' are linked directly",
                              excerpt(hosts_.all()[from].name), excerpt(hosts_.all()[to].name)));
    }
  }

  NodeIndex made_up_switch() { return static_cast<NodeIndex>(topology_.nodes().size() + made_up_++); }

  void check_hosts() {
    std::vector<bool> plugged(host_names_.size());
    for (const auto& [index, each] : switches_) {
      std::ranges::for_each(each.hosts, [&](std::size_t host) { plugged[host] = true; });
    }
    const auto loose = std::find(plugged.begin(), plugged.end(), false);
    if (loose != plugged.end() && plugged.size() > 1) {
      throw Error(fmt::format("Slurm needs every host on a switch, and '{}' has no active link to one",
                              excerpt(host_names_[loose - plugged.begin()])));
    }
    if (loose != plugged.end()) {
      switches_[made_up_switch()].hosts.insert(0);
    }
    if (plugged.size() == 1) {
      file_.warnings.emplace_back("the topology has one host; --nodes or a fabric's file gives a cluster");
    }
  }

  /// Links that came from Slurm or --nodes run from child to parent, which keeps the root of an uneven tree.
  [[nodiscard]] bool links_lead_up() const {
    std::vector<NodeIndex> ready;
    std::map<NodeIndex, std::size_t> waiting;
    for (const auto& [index, each] : switches_) {
      if (each.hosts.empty() == each.children.empty()) {
        return false;
      }
      waiting[index] = each.children.size();
      if (each.children.empty()) {
        ready.push_back(index);
      }
    }
    for (std::size_t next = 0; next < ready.size(); ++next) {
      for (const NodeIndex parent : switches_.at(ready[next]).parents) {
        if (--waiting[parent] == 0) {
          ready.push_back(parent);
        }
      }
    }
    return ready.size() == switches_.size();
  }

  /// A switch is above those of its neighbours that are nearer to the hosts.
  void order_by_distance() {
    std::vector<std::uint32_t> height =
        Structure(topology_, topology_.default_ranks()).switches_above(hosts_.tier()).height;
    height.resize(height.size() + made_up_, absent);
    for (auto& [index, each] : switches_) {
      each.parents.merge(each.children);
      each.children.clear();
    }
    DisjointSets fabrics(height.size());
    std::vector<NodeIndex> roots;
    std::vector<NodeIndex> beside_a_peer;
    for (const auto& [lower, each] : switches_) {
      if (height[lower] == absent) {
        continue;
      }
      bool is_root = true;
      for (const NodeIndex other : each.parents) {
        fabrics.join(lower, other);
        if (height[other] > height[lower]) {
          switches_[other].children.insert(lower);
          is_root = false;
        } else if (height[other] == height[lower]) {
          beside_a_peer.push_back(lower);
        }
      }
      if (is_root) {
        roots.push_back(lower);
      }
    }
    join_roots(roots, beside_a_peer, fabrics);
  }

  /// Slurm has no link between equals, and runs a job only beneath one switch.
  void join_roots(const std::vector<NodeIndex>& roots, const std::vector<NodeIndex>& beside_a_peer,
                  DisjointSets& fabrics) {
    std::map<NodeIndex, std::set<NodeIndex>> roots_of;
    for (const NodeIndex root : roots) {
      roots_of[fabrics.of(root)].insert(root);
    }
    for (const NodeIndex member : beside_a_peer) {
      if (std::set<NodeIndex>& tops = roots_of[fabrics.of(member)]; tops.size() > 1) {
        switches_[made_up_switch()].children.swap(tops);
      }
    }
    if (!beside_a_peer.empty()) {
      file_.warnings.emplace_back(
          "left out the links between switches of one level, which Slurm's tree cannot hold; where that parts the "
          "fabric, a made-up switch, top, joins it again");
    }
  }

  std::string unused_name(std::string_view id) {
    // Slurm allows 64 characters, and there must be room for a number.
    std::string stem(id.substr(0, 52));
    std::replace_if(stem.begin(), stem.end(), std::not_fn(is_name_letter), '_');
    std::string name = stem;
    while (!names_.insert(name).second) {
      name = fmt::format("{}-{}", stem, ++repeats_[stem] + 1);
    }
    return name;
  }

  const Topology& topology_;
  Hosts hosts_;
  Names host_names_ = names_in_slurm(topology_, hosts_);
  std::map<NodeIndex, Switch> switches_;
  std::size_t made_up_ = 0;
  std::set<std::string> names_;
  std::map<std::string, int> repeats_;
  Configuration file_;
};

}  // namespace
}  // namespace write::configure

Configuration slurm_topology(const Topology& topology) { return write::configure::SwitchTree(topology).write(); }

Configuration slurm_blocks(const Topology& topology) {
  const Nodes ranks = topology.default_ranks();
  const Hosts hosts(topology, ranks);
  const write::configure::Names names = write::configure::names_in_slurm(topology, hosts);
  const Tier islands = Structure(topology, ranks).islands();
  std::vector<write::configure::Names> blocks(islands.group_count);
  for (std::size_t host = 0; host < hosts.of_job().size(); ++host) {
    blocks[islands.group[hosts.all()[host].ranks.front()]].push_back(names[host]);
  }
  std::erase(blocks, write::configure::Names());
  if (blocks.size() == hosts.of_job().size()) {
    throw Error("no NVLink domain spans hosts here, so there are no blocks; --format slurm writes the network's tree");
  }
  Configuration file{"# For TopologyPlugin=topology/block\n"};
  for (std::size_t block = 0; block < blocks.size(); ++block) {
    file.text += fmt::format("BlockName=block{} Nodes={}\n", block, host_list(blocks[block]));
  }
  const auto [fewest, most] = std::ranges::minmax_element(blocks, {}, &write::configure::Names::size);
  // Slurm keeps a job within one block only up to this size, so a rack that is partly filled must not set it.
  file.text += fmt::format("BlockSizes={}\n", most->size());
  if (fewest->size() < most->size()) {
    file.warnings.push_back(
        fmt::format("the blocks have {} to {} hosts, and Slurm before 25.05 refuses one that is smaller than "
                    "BlockSizes; there, keep only whole ones with --hosts",
                    fewest->size(), most->size()));
  }
  return file;
}

}  // namespace topoplan
