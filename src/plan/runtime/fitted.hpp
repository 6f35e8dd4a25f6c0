// Written by `./dev bench prediction --write`. What it does not set keeps its prior.
#pragma once

#include "plan/runtime/constants.hpp"

namespace topoplan::planner::runtime {

constexpr Constants fitted_constants() {
  Constants constants;
  constants.volta.launch = 5.693;
  constants.volta.hop = 0.8011;
  constants.volta.efficiency = 0.85;
  constants.volta.ramp = 10.7;
  constants.ampere.launch = 7.614;
  constants.ampere.hop = 0.8369;
  constants.ampere.efficiency = 0.7931;
  constants.ampere.ramp = 12.85;
  constants.hopper.launch = 4.706;
  constants.hopper.hop = 0.7428;
  constants.hopper.efficiency = 0.8215;
  constants.hopper.ramp = 7.517;
  constants.blackwell.launch = 7.296;
  constants.blackwell.hop = 1.182;
  constants.blackwell.efficiency = 0.8005;
  constants.blackwell.ramp = 10.7;
  constants.instinct.launch = 9.677;
  constants.instinct.hop = 0.3436;
  constants.instinct.efficiency = 0.7809;
  constants.instinct.ramp = 10.7;
  constants.rdma.start = 6.018;
  constants.rdma.hop = 5.934;
  constants.rdma.efficiency = 1.997;
  constants.rdma.growth = 0.8323;
  constants.slingshot.start = 5.546;
  constants.slingshot.hop = 0.9955;
  constants.slingshot.efficiency = 19.13;
  constants.slingshot.growth = 0.9905;
  constants.efa.start = 1.783;
  constants.efa.hop = 0.9265;
  constants.efa.efficiency = 2.963;
  constants.efa.growth = 5.525;
  constants.first_efa.start = 0.7091;
  constants.first_efa.hop = 6.287;
  constants.first_efa.efficiency = 0.9425;
  constants.first_efa.growth = 28.83;
  constants.tcp.start = 7.024;
  constants.tcp.hop = 1.367;
  constants.tcp.efficiency = 0.9206;
  constants.tcp.growth = 3.468;
  constants.rdma.post = 1.045;
  constants.slingshot.post = 6.813;
  constants.efa.post = 45.42;
  constants.first_efa.post = 3.407;
  constants.tcp.post = 1.136;
  constants.ll128.rate = 0.9912;
  constants.hopper.nvls = 0.6863;
  constants.blackwell.nvls = 0.575;
  constants.pcie_cpu = 0.9722;
  constants.pcie_crowd = 0.85;
  constants.tree_network = 1.048;
  constants.ll128.hop = 3.479;
  constants.simple.hop = 0.4511;
  constants.ll = 0.4654;
  constants.pcie_ll = 8118;
  constants.nvls_start = 2.805;
  constants.pcie_hop = 0.8366;
  constants.pcie_staged = 0.1921;
  constants.thread_launch = 0.211;
  constants.thread_peer_launch = 0.3006;
  constants.chain_hops = 0.9704;
  constants.ring_crossing = 0.629;
  constants.open_ring = 0.75;
  constants.exchange_post = 1.8;
  constants.ll128.start = 5.627;
  constants.simple.start = 0.5135;
  constants.network_ll = 40.6;
  constants.ll_ramp = 0.8626;
  constants.hop_growth = 1.462;
  constants.ring_fill = 0.77;
  constants.tree_fill = 0.8254;
  constants.pcie_ramp = 0.85;
  constants.thread_skew = 0.3431;
  constants.local_reduce = 0.6565;
  constants.local_gather = 1.057;
  constants.nvls_rank = 0.2366;
  constants.nvls_tree_rank = 4.586;
  constants.nvls_crowd = 7.032e+04;
  constants.exchange_start = 2.215;
  constants.exchange_peer = 0.6;
  constants.exchange_simple = 1.8;
  constants.network_bandwidth = {0.688, 2.57};
  constants.network_latency = {0.673, 3.65};
  constants.node_bandwidth = {0.592, 1.43};
  constants.node_latency = {0.776, 1.28};
  return constants;
}

}  // namespace topoplan::planner::runtime
