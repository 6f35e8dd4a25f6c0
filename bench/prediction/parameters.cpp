#include "parameters.hpp"

namespace topoplan::advise::prediction {
namespace {

constexpr double firm = 0.04;
constexpr double tight = 0.1;
constexpr double fair = 0.3;
constexpr double loose = 0.7;

using FreeConstants = std::vector<FreeConstant>;

FreeConstants members_of(GpuConstants& gpu) {
  return {
      {"launch", &gpu.launch, fair}, {"hop", &gpu.hop, fair},    {"efficiency", &gpu.efficiency, tight},
      {"ll", &gpu.ll, fair},         {"ramp", &gpu.ramp, loose}, {"nvls", &gpu.nvls, tight},
  };
}

FreeConstants members_of(TransportConstants& transport) {
  return {
      {"start", &transport.start, loose}, {"hop", &transport.hop, fair},
      {"post", &transport.post, loose},   {"efficiency", &transport.efficiency, tight},
      {"ll", &transport.ll, loose},       {"tree_overlap", &transport.tree_overlap, fair},
  };
}

FreeConstants members_of(ProtocolConstants& protocol) {
  return {
      {"start", &protocol.start, loose},
      {"hop", &protocol.hop, fair},
      {"network_hop", &protocol.network_hop, fair},
      {"post", &protocol.post, fair},
  };
}

FreeConstants members_of(NvlsConstants& nvls) { return {{"rank", &nvls.rank, loose}, {"crowd", &nvls.crowd, loose}}; }

FreeConstants members_of(Constants& all) {
  return {
      {"ll128.rate", &all.ll128.rate, firm},
      {"thread_launch", &all.thread_launch, fair},
      {"thread_peer_launch", &all.thread_peer_launch, fair},
      {"hop_growth", &all.hop_growth, loose},
      {"packet", &all.packet, loose},
      {"ll_ramp", &all.ll_ramp, loose},
      {"ring_overlap", &all.ring_overlap, fair},
      {"tree_overlap", &all.tree_overlap, fair},
      {"network_growth", &all.network_growth, loose},
      {"network_ring_overlap", &all.network_ring_overlap, fair},
      {"pair_overlap", &all.pair_overlap, fair},
      {"nvls_overlap", &all.nvls_overlap, fair},
      {"nvls_pair_overlap", &all.nvls_pair_overlap, fair},
      {"local_reduce", &all.local_reduce, loose},
      {"local_gather", &all.local_gather, loose},
      {"chain_hops", &all.chain_hops, fair},
      {"ring_crossing", &all.ring_crossing, fair},
      {"direct", &all.direct, tight},
      {"open_ring", &all.open_ring, fair},
      {"tree", &all.tree, tight},
      {"tree_network", &all.tree_network, tight},
      {"nvls_start", &all.nvls_start, fair},
      {"nvls_tree.rate", &all.nvls_tree.rate, firm},
      {"pcie_hop", &all.pcie_hop, fair},
      {"pcie_ramp", &all.pcie_ramp, loose},
      {"pcie_cpu", &all.pcie_cpu, tight},
      {"pcie_crowd", &all.pcie_crowd, tight},
      {"pcie_staged", &all.pcie_staged, fair},
      {"pcie_ll", &all.pcie_ll, fair},
      {"pcie_exchange", &all.pcie_exchange, tight},
      {"node_network", &all.node_network, fair},
      {"exchange", &all.exchange, tight},
      {"exchange_start", &all.exchange_start, loose},
      {"exchange_peer", &all.exchange_peer, loose},
      {"exchange_simple", &all.exchange_simple, loose},
      {"exchange_size", &all.exchange_size, loose},
      {"exchange_post", &all.exchange_post, fair},
  };
}

}  // namespace

std::vector<FreeConstant> free_constants(Constants& constants) {
  FreeConstants result;
  const auto add = [&](const std::string& prefix, auto& group) {
    for (const FreeConstant& member : members_of(group)) {
      result.push_back({prefix + member.name, member.value, member.doubt});
    }
  };
  add("volta.", constants.volta);
  add("ampere.", constants.ampere);
  add("hopper.", constants.hopper);
  add("blackwell.", constants.blackwell);
  add("instinct.", constants.instinct);
  add("rdma.", constants.rdma);
  add("slingshot.", constants.slingshot);
  add("efa.", constants.efa);
  add("first_efa.", constants.first_efa);
  add("tcp.", constants.tcp);
  add("ll128.", constants.ll128);
  add("simple.", constants.simple);
  add("nvls.", constants.nvls);
  add("nvls_tree.", constants.nvls_tree);
  add("", constants);
  return result;
}

}  // namespace topoplan::advise::prediction
