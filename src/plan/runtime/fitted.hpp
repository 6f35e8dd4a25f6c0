// Written by `./dev bench prediction --write`. What it does not set keeps its prior.
#pragma once

#include "plan/runtime/constants.hpp"

namespace topoplan::planner::runtime {

constexpr Constants fitted_constants() {
  Constants constants;
  constants.volta.launch = 5.813;
  constants.volta.hop = 0.8011;
  constants.volta.efficiency = 0.8501;
  constants.volta.ramp = 11.24;
  constants.ampere.launch = 7.832;
  constants.ampere.hop = 0.7486;
  constants.ampere.efficiency = 0.7821;
  constants.ampere.ramp = 13.41;
  constants.hopper.launch = 4.74;
  constants.hopper.hop = 0.7464;
  constants.hopper.efficiency = 0.837;
  constants.hopper.ramp = 8.675;
  constants.blackwell.launch = 7.761;
  constants.blackwell.hop = 1.001;
  constants.blackwell.efficiency = 0.7963;
  constants.blackwell.ramp = 11.33;
  constants.instinct.launch = 9.948;
  constants.instinct.hop = 0.3454;
  constants.instinct.efficiency = 0.7641;
  constants.instinct.ramp = 10.55;
  constants.rdma.start = 6.537;
  constants.rdma.hop = 5.658;
  constants.rdma.efficiency = 0.9352;
  constants.rdma.growth = 0.6933;
  constants.slingshot.start = 1.902;
  constants.slingshot.hop = 5.095;
  constants.slingshot.efficiency = 0.9252;
  constants.slingshot.growth = 1.426;
  constants.efa.start = 5.661;
  constants.efa.hop = 13.13;
  constants.efa.efficiency = 0.92;
  constants.efa.growth = 0.5903;
  constants.first_efa.start = 6.017;
  constants.first_efa.hop = 44.13;
  constants.first_efa.efficiency = 0.7291;
  constants.first_efa.growth = 0.6606;
  constants.tcp.start = 6.352;
  constants.tcp.hop = 34.54;
  constants.tcp.efficiency = 0.921;
  constants.tcp.growth = 0.5752;
  constants.rdma.post = 0.8092;
  constants.slingshot.post = 0.8092;
  constants.efa.post = 2.428;
  constants.first_efa.post = 2.428;
  constants.tcp.post = 2.428;
  constants.ll128.rate = 0.9051;
  constants.hopper.nvls = 0.6803;
  constants.blackwell.nvls = 0.5939;
  constants.pcie_cpu = 0.7297;
  constants.pcie_crowd = 0.8214;
  constants.tree_network = 0.7819;
  constants.ll128.hop = 1.657;
  constants.simple.hop = 3.462;
  constants.ll = 0.45;
  constants.pcie_ll = 0.4624;
  constants.nvls_start = 27.54;
  constants.pcie_hop = 1.064;
  constants.pcie_staged = 0.8924;
  constants.thread_launch = 4.796;
  constants.thread_peer_launch = 0.8754;
  constants.chain_hops = 0.3008;
  constants.ring_crossing = 0.4459;
  constants.open_ring = 0.6209;
  constants.exchange_post = 2.031;
  constants.ll128.start = 6.43;
  constants.simple.start = 5.803;
  constants.network_ll = 0.2058;
  constants.ll_ramp = 0.08965;
  constants.hop_growth = 0.1842;
  constants.ring_fill = 0.6413;
  constants.tree_fill = 1.334;
  constants.pcie_ramp = 2.079;
  constants.thread_skew = 0.2179;
  constants.local_reduce = 0.1053;
  constants.local_gather = 0.1838;
  constants.nvls_rank = 0.3446;
  constants.nvls_tree_rank = 1.555;
  constants.nvls_crowd = 0.1273;
  constants.exchange_start = 1.789;
  constants.exchange_peer = 0.2685;
  constants.exchange_simple = 5.074;
  constants.network_bandwidth = {0.74, 2.44};
  constants.network_latency = {0.678, 4.09};
  constants.node_bandwidth = {0.635, 1.32};
  constants.node_latency = {0.785, 1.34};
  return constants;
}

}  // namespace topoplan::planner::runtime
