#include "topoplan/launch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "formats/shell.hpp"
#include "formats/words.hpp"
#include "topology/adjacency.hpp"
#include "topoplan/query.hpp"

namespace topoplan {
namespace {

constexpr const char* every_socket = "S*";  // A bare * would bind the rank to core 0.

/// Finds what lies near a device inside its host.
class Neighbourhood {
 public:
  explicit Neighbourhood(const Topology& topology)
      : nodes_(&topology.nodes()),
        inside_hosts_(Adjacency::of_shape(topology,
                                          [&](const Link& link) {
                                            return link.status == LinkStatus::active &&
                                                   topology.nodes()[link.from].host == topology.nodes()[link.to].host;
                                          })),
        uses_(nodes_->size()) {
    for (const Node& node : *nodes_) {
      present_.emplace(node.host, node.kind);
    }
  }

  /// Of the nearest nodes of this kind, the one taken least so far.
  const Node* take_nearest(NodeIndex device, NodeKind kind) {
    if (!present_.contains({(*nodes_)[device].host, kind})) {
      return nullptr;
    }
    std::set<NodeIndex> seen{device};
    for (std::vector<NodeIndex> ring{device}; !ring.empty(); ring = next_ring(ring, seen)) {
      const NodeIndex best = *std::min_element(ring.begin(), ring.end(), [&](NodeIndex a, NodeIndex b) {
        return std::tuple((*nodes_)[a].kind != kind, uses_[a], a) < std::tuple((*nodes_)[b].kind != kind, uses_[b], b);
      });
      if ((*nodes_)[best].kind == kind) {
        ++uses_[best];
        return &(*nodes_)[best];
      }
    }
    return nullptr;
  }

 private:
  std::vector<NodeIndex> next_ring(const std::vector<NodeIndex>& ring, std::set<NodeIndex>& seen) const {
    std::vector<NodeIndex> next;
    for (const NodeIndex node : ring) {
      for (const Adjacency::Entry& entry : inside_hosts_.at(node)) {
        if (!is_accelerator((*nodes_)[entry.to].kind) && seen.insert(entry.to).second) {
          next.push_back(entry.to);
        }
      }
    }
    return next;
  }

  const std::vector<Node>* nodes_;
  Adjacency inside_hosts_;
  std::set<std::pair<std::string_view, NodeKind>> present_;
  std::vector<std::uint32_t> uses_;
};

std::string visible_devices(const std::vector<const Node*>& devices) {
  const NodeKind kind = devices.front()->kind;
  std::string list;
  for (const Node* device : devices) {
    if (!device->ordinal || device->kind != kind) {
      return {};
    }
    list += fmt::format("{}{}", list.empty() ? "" : ",", *device->ordinal);
  }
  if (kind == NodeKind::cuda) {
    // Ordinals are nvidia-smi's, whereas CUDA by default puts the fastest device first.
    return "CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=" + list;
  }
  return kind == NodeKind::rocm ? "ROCR_VISIBLE_DEVICES=" + list : "";
}

/// Neither launcher's file has quotes, and both give meanings to other characters.
const std::string& checked_name(const Launch::Host& host) {
  const auto is_plain = [](char letter) { return is_letter(letter) || is_digit(letter); };
  const auto is_allowed = [&](char letter) {
    return is_plain(letter) || letter == '-' || letter == '.' || letter == '_';
  };
  if (host.name.empty()) {
    throw Error("a launcher needs host names, and a device has none");
  }
  if (!is_plain(host.name.front()) || !std::all_of(host.name.begin(), host.name.end(), is_allowed)) {
    throw Error(fmt::format("'{}' is not a host name that a launcher can read", host.name));
  }
  return host.name;
}

}  // namespace

Launch::Launch(const Topology& topology, std::span<const NodeIndex> devices) {
  Neighbourhood neighbourhood(topology);
  std::map<std::string_view, std::uint32_t> host_numbers;
  std::vector<std::vector<const Node*>> residents;
  for (const NodeIndex device : devices) {
    const Node& node = topology.nodes()[NodeRef(device).index_in(topology)];
    const std::uint32_t host = host_numbers.emplace(node.host, residents.size()).first->second;
    residents.resize(host_numbers.size());
    const Node* nic = neighbourhood.take_nearest(device, NodeKind::nic);
    const Node* cpu = neighbourhood.take_nearest(device, NodeKind::cpu);
    ranks_.push_back({.host = host,
                      .local_rank = static_cast<std::uint32_t>(residents[host].size()),
                      .nic = nic != nullptr ? nic->id : "",
                      .nic_name = nic != nullptr ? nic->name : "",
                      .cores = cpu != nullptr ? cpu->cores : ""});
    residents[host].push_back(&node);
  }
  for (const std::vector<const Node*>& on_host : residents) {
    hosts_.push_back({on_host.front()->host, visible_devices(on_host)});
  }
}

std::string Launch::slurm_host_file() const {
  std::string text;
  for (const Rank& rank : ranks_) {
    text += checked_name(hosts_[rank.host]) + '\n';
  }
  return text;
}

std::string Launch::rank_file() const {
  std::string text = "# mpirun --mca rmaps_rank_file_physical 1 --rankfile THIS_FILE PROGRAM\n";
  for (std::size_t number = 0; number < ranks_.size(); ++number) {
    const Rank& rank = ranks_[number];
    if (rank.cores.find_first_not_of("0123456789,-") != std::string::npos) {
      throw Error(fmt::format("'{}' is not a list of cores, such as 0-15,32-47", rank.cores));
    }
    text += fmt::format("rank {}={} slot={}\n", number, checked_name(hosts_[rank.host]),
                        rank.cores.empty() ? every_socket : rank.cores);
  }
  return text;
}

std::string Launch::environment_script() const {
  std::string text = "case ${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-${SLURM_PROCID:-}}} in\n";
  for (std::size_t number = 0; number < ranks_.size(); ++number) {
    const Rank& rank = ranks_[number];
    text += fmt::format("{}) export TOPOPLAN_NIC={} TOPOPLAN_NIC_NAME={} TOPOPLAN_CORES={} {};;\n", number,
                        shell_quoted(rank.nic), shell_quoted(rank.nic_name), shell_quoted(rank.cores),
                        hosts_[rank.host].visible_devices);
  }
  return text + "*) echo 'topoplan: this process is not a rank of the placement' >&2; false;;\nesac\n";
}

}  // namespace topoplan
