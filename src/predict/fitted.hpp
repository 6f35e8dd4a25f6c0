// Written by `./dev bench prediction --write`. What it does not set keeps its prior.
#pragma once

#include "predict/constants.hpp"

namespace topoplan::prediction {

constexpr Constants fitted_constants() {
  Constants constants;
  constants.volta.launch = 6.244;
  constants.volta.hop = 0.7994;
  constants.volta.efficiency = 0.8;
  constants.volta.ll = 0.35;
  constants.volta.ramp = 15;
  constants.ampere.launch = 7.783;
  constants.ampere.hop = 0.7229;
  constants.ampere.efficiency = 0.8025;
  constants.ampere.ll = 0.3454;
  constants.ampere.ramp = 20.71;
  constants.ampere.exchange = 0.955;
  constants.hopper.launch = 4.787;
  constants.hopper.hop = 0.7479;
  constants.hopper.efficiency = 0.8347;
  constants.hopper.ll = 0.3994;
  constants.hopper.ramp = 10.27;
  constants.hopper.nvls = 0.6839;
  constants.hopper.exchange = 0.9583;
  constants.blackwell.launch = 7.582;
  constants.blackwell.hop = 1.111;
  constants.blackwell.efficiency = 0.8098;
  constants.blackwell.ll = 0.3657;
  constants.blackwell.ramp = 12.09;
  constants.blackwell.nvls = 0.6013;
  constants.blackwell.exchange = 0.956;
  constants.instinct.launch = 9.177;
  constants.instinct.hop = 0.7291;
  constants.instinct.efficiency = 0.7656;
  constants.instinct.ll = 0.394;
  constants.instinct.ramp = 13.02;
  constants.rdma.hop = 9.449;
  constants.rdma.post = 0.7148;
  constants.rdma.efficiency = 0.9179;
  constants.rdma.ll = 0.2727;
  constants.rdma.growth = 0.5289;
  constants.slingshot.hop = 5.473;
  constants.slingshot.post = 1.529;
  constants.slingshot.efficiency = 0.9242;
  constants.slingshot.ll = 0.1042;
  constants.slingshot.growth = 1.001;
  constants.efa.hop = 27.71;
  constants.efa.post = 3.068;
  constants.efa.efficiency = 0.9084;
  constants.efa.ll = 0.1149;
  constants.efa.growth = 0.623;
  constants.tcp.hop = 46.69;
  constants.tcp.post = 2.175;
  constants.tcp.efficiency = 0.9227;
  constants.tcp.ll = 0.2174;
  constants.tcp.growth = 0.395;
  constants.ll128.start = 8.468;
  constants.ll128.hop = 1.847;
  constants.ll128.network_hop = 2.095;
  constants.ll128.post = 1.644;
  constants.simple.start = 6.907;
  constants.simple.hop = 3.961;
  constants.simple.network_hop = 3.416;
  constants.simple.post = 2.999;
  constants.ll128.rate = 0.8977;
  constants.thread_launch = 5.512;
  constants.thread_peer_launch = 0.865;
  constants.hop_growth = 0.2478;
  constants.packet = 7403;
  constants.ll_ramp = 0.08712;
  constants.ring_overlap = 1.36;
  constants.network_ring_overlap = 1.079;
  constants.tree_overlap = 0.5927;
  constants.nvls_overlap = 0.9567;
  constants.local_reduce = 0.1025;
  constants.local_gather = 0.1806;
  constants.chain_hops = 0.2999;
  constants.direct = 0.9781;
  constants.open_ring = 0.6086;
  constants.tree = 0.9658;
  constants.tree_network = 0.7889;
  constants.nvls_start = 27.58;
  constants.nvls_rank = 0.8931;
  constants.nvls_crowd = 0.1136;
  constants.nvls_tree = 0.9419;
  constants.pcie_hop = 1.144;
  constants.pcie_ramp = 2.418;
  constants.pcie_cpu = 0.7184;
  constants.pcie_crowd = 0.7522;
  constants.pcie_staged = 0.4094;
  constants.pcie_ll = 0.4073;
  constants.pcie_exchange = 1.069;
  constants.node_network = 1697;
  constants.exchange_start = 1.694;
  constants.exchange_peer = 0.2477;
  constants.exchange_simple = 4.563;
  constants.exchange_size = 6.681e+04;
  constants.exchange_post = 2.029;
  constants.network_bandwidth = {0.758, 2.2};
  constants.network_latency = {0.521, 2.99};
  constants.node_bandwidth = {0.785, 1.51};
  constants.node_latency = {0.712, 1.34};
  return constants;
}

}  // namespace topoplan::prediction
