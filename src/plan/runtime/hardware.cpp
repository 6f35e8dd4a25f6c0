#include "plan/runtime/hardware.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/words.hpp"
#include "model/graph/network.hpp"
#include "model/hardware.hpp"

namespace topoplan::planner::runtime {
namespace {

/// All of a device's links, whether or not they work or lead to a rank.
struct Ports {
  double nvlink_rate = 0;
  double fastest_nvlink_lane = 0;
  int nvlink_generation = 0;
  double xgmi_rate = 0;
  double slowest_xgmi = infinity;
  double pcie_rate = 0;
  bool aggregating_switch = false;

  void add(const Link& link, const Node& peer) {
    const double rate = link.bandwidth.value_or(Bandwidth()).bytes_per_second();
    if (link.kind == LinkKind::nvlink && peer.kind != NodeKind::cpu) {
      nvlink_rate += rate;
      // A file that gives no count gives the sum of the lanes.
      fastest_nvlink_lane = std::max(fastest_nvlink_lane, link.count > 1 ? rate / link.count : 0);
      nvlink_generation = std::max(nvlink_generation, link.generation.value_or(0));
      aggregating_switch = aggregating_switch || peer.aggregates;
    } else if (link.kind == LinkKind::xgmi) {
      xgmi_rate += rate;
      slowest_xgmi = std::min(slowest_xgmi, rate);
    } else if (link.kind == LinkKind::pcie) {
      pcie_rate = std::max(pcie_rate, rate);
    }
  }
};

/// The first compute capability that had such links.
int capability_from(const Ports& ports) {
  constexpr std::array by_generation = {60, 70, 80, 90, 100};
  if (ports.nvlink_generation > 0) {
    return by_generation.at(std::min<std::size_t>(ports.nvlink_generation, by_generation.size()) - 1);
  }
  if (ports.nvlink_rate > 500e9 || (ports.fastest_nvlink_lane > 45e9 && ports.nvlink_rate > 300e9)) {
    return 100;
  }
  if (ports.nvlink_rate > 330e9 || ports.aggregating_switch || (ports.nvlink_rate == 0 && ports.pcie_rate > 33e9)) {
    return 90;
  }
  return ports.nvlink_rate > 165e9 || ports.pcie_rate > 17e9 ? 80 : 70;
}

Generation generation_of(int capability) {
  if (capability < 89) {
    return capability < 80 ? Generation::volta : Generation::ampere;
  }
  return capability / 10 == 10 ? Generation::blackwell : Generation::hopper;
}

bool is_geforce(const hardware::GpuModel& model) {
  return model.name.starts_with("RTX") && (model.name.ends_with("90") || model.name.ends_with("Ti"));
}

Transport transport_named(std::string_view name) {
  constexpr auto marks = std::to_array<std::pair<std::string_view, Transport>>({{"slingshot", Transport::slingshot},
                                                                                {"cxi", Transport::slingshot},
                                                                                {"hsn", Transport::slingshot},
                                                                                {"efa", Transport::efa},
                                                                                {"rdmap", Transport::efa},
                                                                                {"gvnic", Transport::tcp},
                                                                                {"tcp", Transport::tcp}});
  const std::string text = words::lower(name);
  for (const auto& [mark, transport] : marks) {
    const std::size_t at = text.find(mark);
    if (at != std::string::npos && (at == 0 || text[at - 1] < 'a' || text[at - 1] > 'z')) {
      return transport;
    }
  }
  return Transport::rdma;
}

}  // namespace

Devices identify_devices(const Topology& topology, const std::vector<NodeIndex>& ranks) {
  const auto& nodes = topology.nodes();
  std::vector<Ports> ports(nodes.size());
  for (const Link& link : topology.links()) {
    ports[link.from].add(link, nodes[link.to]);
    if (!link.directed) {
      ports[link.to].add(link, nodes[link.from]);
    }
  }
  Devices devices;
  std::map<std::string_view, std::optional<hardware::GpuModel>> models;
  std::set<int> named;
  int newest_unnamed = 0;  // A GPU that has lost links looks older than it is.
  for (const NodeIndex rank : ranks) {
    const Node& node = nodes[rank];
    if (!models.contains(node.name)) {
      models[node.name] = hardware::find_gpu_model(node.name);
    }
    const auto& model = models[node.name];
    if (node.kind == NodeKind::rocm) {
      const bool mi300 = model ? model->name.starts_with("MI3") : ports[rank].slowest_xgmi > 55e9;
      return {.generation = Generation::instinct, .fitted = mi300 && ports[rank].xgmi_rate > 0};
    }
    if (node.kind != NodeKind::cuda) {
      return {};
    }
    if (model) {
      named.insert(model->compute_capability);
      devices.peer_access = devices.peer_access && !is_geforce(*model);
    } else {
      newest_unnamed = std::max(newest_unnamed, capability_from(ports[rank]));
    }
  }
  const int oldest = named.empty() ? newest_unnamed : *named.begin();
  devices.generation = generation_of(oldest);
  devices.fitted = oldest >= 70;
  devices.ll128 = oldest >= 70 && named.size() <= 1;
  return devices;
}

Transport identify_transport(const Topology& topology, Generation generation) {
  std::map<Transport, std::size_t> counts{{Transport::rdma, 0}};
  for (const Link& link : topology.links()) {
    for (const NodeIndex end : {link.from, link.to}) {
      const Node& node = topology.nodes()[end];
      if (node.kind == NodeKind::nic && link.kind == LinkKind::network && link.status == LinkStatus::active) {
        ++counts[transport_named(node.name.empty() ? node.id.substr(node.id.rfind('/') + 1) : node.name)];
      }
    }
  }
  const Transport most =
      std::max_element(counts.begin(), counts.end(), [](auto a, auto b) { return a.second < b.second; })->first;
  return most == Transport::efa && generation < Generation::hopper ? Transport::first_efa : most;
}

}  // namespace topoplan::planner::runtime
