// Written by `./dev bench prediction --write`. What it does not set keeps its prior.
#pragma once

#include "plan/runtime/constants.hpp"

namespace topoplan::planner::runtime {

constexpr Constants fitted_constants() {
  Constants constants;
  constants.volta.launch = 5.815;
  constants.volta.hop = 0.8013;
  constants.volta.efficiency = 0.85;
  constants.volta.ramp = 11.21;
  constants.ampere.launch = 7.847;
  constants.ampere.hop = 0.7498;
  constants.ampere.efficiency = 0.79;
  constants.ampere.ramp = 13.41;
  constants.hopper.launch = 4.741;
  constants.hopper.hop = 0.7458;
  constants.hopper.efficiency = 0.8223;
  constants.hopper.ramp = 8.288;
  constants.blackwell.launch = 7.766;
  constants.blackwell.hop = 1;
  constants.blackwell.efficiency = 0.7982;
  constants.blackwell.ramp = 11.33;
  constants.instinct.launch = 9.955;
  constants.instinct.hop = 0.3472;
  constants.instinct.efficiency = 0.7789;
  constants.instinct.ramp = 10.88;
  constants.rdma.start = 6.518;
  constants.rdma.hop = 5.646;
  constants.rdma.efficiency = 0.9958;
  constants.rdma.growth = 0.672;
  constants.slingshot.start = 1.902;
  constants.slingshot.hop = 5.103;
  constants.slingshot.efficiency = 0.9549;
  constants.slingshot.growth = 1.413;
  constants.efa.start = 5.656;
  constants.efa.hop = 13.1;
  constants.efa.efficiency = 0.92;
  constants.efa.growth = 0.5782;
  constants.first_efa.start = 6.016;
  constants.first_efa.hop = 44.39;
  constants.first_efa.efficiency = 0.7326;
  constants.first_efa.growth = 0.636;
  constants.tcp.start = 6.344;
  constants.tcp.hop = 34.44;
  constants.tcp.efficiency = 0.917;
  constants.tcp.growth = 0.554;
  constants.rdma.post = 0.8122;
  constants.slingshot.post = 0.8122;
  constants.efa.post = 2.436;
  constants.first_efa.post = 2.436;
  constants.tcp.post = 2.436;
  constants.ll128.rate = 0.9031;
  constants.hopper.nvls = 0.6798;
  constants.blackwell.nvls = 0.594;
  constants.pcie_cpu = 0.7295;
  constants.pcie_crowd = 0.8216;
  constants.tree_network = 0.7809;
  constants.ll128.hop = 1.625;
  constants.simple.hop = 3.508;
  constants.ll = 0.4526;
  constants.pcie_ll = 0.4623;
  constants.nvls_start = 27.61;
  constants.pcie_hop = 1.062;
  constants.pcie_staged = 0.8916;
  constants.thread_launch = 4.797;
  constants.thread_peer_launch = 0.8753;
  constants.chain_hops = 0.3008;
  constants.ring_crossing = 0.4401;
  constants.open_ring = 0.6174;
  constants.exchange_post = 2.031;
  constants.ll128.start = 6.366;
  constants.simple.start = 5.824;
  constants.network_ll = 0.1997;
  constants.ll_ramp = 0.09015;
  constants.hop_growth = 0.1846;
  constants.ring_fill = 0.7474;
  constants.tree_fill = 1.352;
  constants.pcie_ramp = 2.075;
  constants.thread_skew = 0.2176;
  constants.local_reduce = 0.1065;
  constants.local_gather = 0.1818;
  constants.nvls_rank = 0.3447;
  constants.nvls_tree_rank = 1.553;
  constants.nvls_crowd = 0.1258;
  constants.exchange_start = 1.791;
  constants.exchange_peer = 0.2688;
  constants.exchange_simple = 5.087;
  constants.network_bandwidth = {0.729, 2.39};
  constants.network_latency = {0.701, 4.04};
  constants.node_bandwidth = {0.635, 1.32};
  constants.node_latency = {0.785, 1.34};
  return constants;
}

}  // namespace topoplan::planner::runtime
