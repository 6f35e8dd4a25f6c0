// Written by `./dev bench prediction --write`. What it does not set keeps its prior.
#pragma once

#include "plan/runtime/constants.hpp"

namespace topoplan::planner::runtime {

constexpr Constants fitted_constants() {
  Constants constants;
  constants.volta.launch = 5.812;
  constants.volta.hop = 0.801;
  constants.volta.efficiency = 0.8501;
  constants.volta.ramp = 11.19;
  constants.ampere.launch = 7.831;
  constants.ampere.hop = 0.7496;
  constants.ampere.efficiency = 0.7821;
  constants.ampere.ramp = 13.36;
  constants.hopper.launch = 4.741;
  constants.hopper.hop = 0.7462;
  constants.hopper.efficiency = 0.838;
  constants.hopper.ramp = 8.649;
  constants.blackwell.launch = 7.761;
  constants.blackwell.hop = 1.001;
  constants.blackwell.efficiency = 0.7961;
  constants.blackwell.ramp = 11.23;
  constants.instinct.launch = 9.951;
  constants.instinct.hop = 0.3454;
  constants.instinct.efficiency = 0.7641;
  constants.instinct.ramp = 10.51;
  constants.rdma.start = 6.549;
  constants.rdma.hop = 5.631;
  constants.rdma.efficiency = 0.9351;
  constants.rdma.growth = 0.6901;
  constants.slingshot.start = 1.902;
  constants.slingshot.hop = 5.087;
  constants.slingshot.efficiency = 0.9252;
  constants.slingshot.growth = 1.424;
  constants.efa.start = 5.662;
  constants.efa.hop = 13.07;
  constants.efa.efficiency = 0.92;
  constants.efa.growth = 0.5898;
  constants.first_efa.start = 6.001;
  constants.first_efa.hop = 44.17;
  constants.first_efa.efficiency = 0.7922;
  constants.first_efa.growth = 0.6866;
  constants.tcp.start = 6.357;
  constants.tcp.hop = 34.48;
  constants.tcp.efficiency = 0.9199;
  constants.tcp.growth = 0.576;
  constants.rdma.post = 0.8096;
  constants.slingshot.post = 0.8096;
  constants.efa.post = 2.429;
  constants.first_efa.post = 2.429;
  constants.tcp.post = 2.429;
  constants.ll128.rate = 0.9058;
  constants.hopper.nvls = 0.6805;
  constants.blackwell.nvls = 0.5939;
  constants.pcie_cpu = 0.7298;
  constants.pcie_crowd = 0.8214;
  constants.tree_network = 0.7821;
  constants.ll128.hop = 1.658;
  constants.simple.hop = 3.462;
  constants.ll = 0.45;
  constants.pcie_ll = 0.4625;
  constants.nvls_start = 27.53;
  constants.pcie_hop = 1.064;
  constants.pcie_staged = 0.8925;
  constants.thread_launch = 4.796;
  constants.thread_peer_launch = 0.8754;
  constants.chain_hops = 0.3008;
  constants.ring_crossing = 0.4447;
  constants.open_ring = 0.6231;
  constants.exchange_post = 2.031;
  constants.ll128.start = 6.452;
  constants.simple.start = 5.81;
  constants.network_ll = 0.2035;
  constants.ll_ramp = 0.0898;
  constants.hop_growth = 0.1843;
  constants.ring_fill = 0.6463;
  constants.tree_fill = 1.364;
  constants.pcie_ramp = 2.078;
  constants.thread_skew = 0.218;
  constants.local_reduce = 0.1055;
  constants.local_gather = 0.1843;
  constants.nvls_rank = 0.3452;
  constants.nvls_tree_rank = 1.55;
  constants.nvls_crowd = 0.1247;
  constants.exchange_start = 1.788;
  constants.exchange_peer = 0.2686;
  constants.exchange_simple = 5.079;
  constants.network_bandwidth = {0.749, 2.43};
  constants.network_latency = {0.678, 4.08};
  constants.node_bandwidth = {0.635, 1.32};
  constants.node_latency = {0.785, 1.34};
  return constants;
}

}  // namespace topoplan::planner::runtime
