// Written by `./dev bench prediction --write`. What it does not set keeps its prior.
#pragma once

#include "plan/runtime/constants.hpp"

namespace topoplan::planner::runtime {

constexpr Constants fitted_constants() {
  Constants constants;
  constants.volta.launch = 5.814;
  constants.volta.hop = 0.8013;
  constants.volta.efficiency = 0.85;
  constants.volta.ramp = 11.15;
  constants.ampere.launch = 7.829;
  constants.ampere.hop = 0.7539;
  constants.ampere.efficiency = 0.79;
  constants.ampere.ramp = 13.33;
  constants.hopper.launch = 4.738;
  constants.hopper.hop = 0.7469;
  constants.hopper.efficiency = 0.8229;
  constants.hopper.ramp = 8.199;
  constants.blackwell.launch = 7.758;
  constants.blackwell.hop = 1.001;
  constants.blackwell.efficiency = 0.7982;
  constants.blackwell.ramp = 11.2;
  constants.instinct.launch = 9.934;
  constants.instinct.hop = 0.347;
  constants.instinct.efficiency = 0.7785;
  constants.instinct.ramp = 10.94;
  constants.rdma.start = 6.499;
  constants.rdma.hop = 5.702;
  constants.rdma.efficiency = 0.997;
  constants.slingshot.start = 1.927;
  constants.slingshot.hop = 5.763;
  constants.slingshot.efficiency = 0.9512;
  constants.efa.start = 5.658;
  constants.efa.hop = 12.96;
  constants.efa.efficiency = 0.92;
  constants.first_efa.start = 6.025;
  constants.first_efa.hop = 44.66;
  constants.first_efa.efficiency = 0.7332;
  constants.tcp.start = 6.344;
  constants.tcp.hop = 33.93;
  constants.tcp.efficiency = 0.9155;
  constants.rdma.post = 0.8132;
  constants.slingshot.post = 0.8132;
  constants.efa.post = 2.44;
  constants.first_efa.post = 2.44;
  constants.tcp.post = 2.44;
  constants.ll128.rate = 0.9034;
  constants.hopper.nvls = 0.6802;
  constants.blackwell.nvls = 0.5941;
  constants.pcie_cpu = 0.7296;
  constants.pcie_crowd = 0.8216;
  constants.tree_network = 0.7768;
  constants.ll128.hop = 1.628;
  constants.simple.hop = 3.506;
  constants.ll = 0.4461;
  constants.pcie_ll = 0.4622;
  constants.nvls_start = 27.6;
  constants.pcie_hop = 1.063;
  constants.pcie_staged = 0.8917;
  constants.thread_launch = 4.798;
  constants.thread_peer_launch = 0.8753;
  constants.chain_hops = 0.3008;
  constants.ring_crossing = 0.4382;
  constants.open_ring = 0.6177;
  constants.exchange_post = 2.031;
  constants.ll128.start = 6.379;
  constants.simple.start = 5.831;
  constants.network_ll = 0.1928;
  constants.ll_ramp = 0.08993;
  constants.hop_growth = 0.1855;
  constants.network_growth = 0.5922;
  constants.ring_fill = 0.7503;
  constants.tree_fill = 1.399;
  constants.pcie_ramp = 2.074;
  constants.thread_skew = 0.2174;
  constants.local_reduce = 0.1065;
  constants.local_gather = 0.1821;
  constants.nvls_rank = 0.3457;
  constants.nvls_tree_rank = 1.548;
  constants.nvls_crowd = 0.1223;
  constants.exchange_start = 1.792;
  constants.exchange_peer = 0.269;
  constants.exchange_simple = 5.097;
  constants.network_bandwidth = {0.737, 2.53};
  constants.network_latency = {0.678, 3.83};
  constants.node_bandwidth = {0.635, 1.32};
  constants.node_latency = {0.785, 1.34};
  return constants;
}

}  // namespace topoplan::planner::runtime
