// Written by `./dev bench prediction --write`. What it does not set keeps its prior.
#pragma once

#include "advise/predict/constants.hpp"

namespace topoplan::advise::prediction {

constexpr Constants fitted_constants() {
  Constants constants;
  constants.volta.launch = 6.445;
  constants.volta.hop = 0.7985;
  constants.volta.efficiency = 0.85;
  constants.volta.ll = 0.3501;
  constants.volta.ramp = 14.98;
  constants.ampere.launch = 7.86;
  constants.ampere.hop = 0.6738;
  constants.ampere.efficiency = 0.8;
  constants.ampere.ll = 0.347;
  constants.ampere.ramp = 18.78;
  constants.hopper.launch = 4.749;
  constants.hopper.hop = 0.763;
  constants.hopper.efficiency = 0.8291;
  constants.hopper.ll = 0.4023;
  constants.hopper.ramp = 10.29;
  constants.hopper.nvls = 0.6851;
  constants.blackwell.launch = 7.555;
  constants.blackwell.hop = 1.11;
  constants.blackwell.efficiency = 0.8118;
  constants.blackwell.ll = 0.3727;
  constants.blackwell.ramp = 13.17;
  constants.blackwell.nvls = 0.6004;
  constants.instinct.launch = 11.49;
  constants.instinct.hop = 0.4223;
  constants.instinct.efficiency = 0.7702;
  constants.instinct.ll = 0.3613;
  constants.instinct.ramp = 14.43;
  constants.rdma.start = 8.585;
  constants.rdma.hop = 5.892;
  constants.rdma.post = 0.6819;
  constants.rdma.efficiency = 0.9578;
  constants.rdma.ll = 0.1658;
  constants.rdma.tree_overlap = 0.6644;
  constants.slingshot.start = 1.826;
  constants.slingshot.hop = 5.026;
  constants.slingshot.post = 1.239;
  constants.slingshot.efficiency = 0.9432;
  constants.slingshot.ll = 0.1435;
  constants.slingshot.tree_overlap = 0.495;
  constants.efa.start = 6.296;
  constants.efa.hop = 20.25;
  constants.efa.efficiency = 0.9217;
  constants.efa.ll = 0.1641;
  constants.first_efa.start = 6.204;
  constants.first_efa.hop = 51.95;
  constants.first_efa.post = 1.888;
  constants.first_efa.efficiency = 0.7079;
  constants.first_efa.ll = 0.156;
  constants.tcp.start = 6.486;
  constants.tcp.hop = 35.63;
  constants.tcp.post = 2.352;
  constants.tcp.efficiency = 0.915;
  constants.tcp.ll = 0.1782;
  constants.ll128.start = 7.471;
  constants.ll128.hop = 1.638;
  constants.ll128.network_hop = 3.666;
  constants.ll128.post = 1.548;
  constants.simple.start = 6.862;
  constants.simple.hop = 3.977;
  constants.simple.network_hop = 10.68;
  constants.simple.post = 3.065;
  constants.nvls.rank = 0.2656;
  constants.nvls.crowd = 0.04934;
  constants.nvls_tree.rank = 1.285;
  constants.nvls_tree.crowd = 0.1152;
  constants.ll128.rate = 0.8973;
  constants.thread_launch = 5.492;
  constants.thread_peer_launch = 0.8671;
  constants.hop_growth = 0.2316;
  constants.packet = 6893;
  constants.ll_ramp = 0.09106;
  constants.ring_overlap = 1.319;
  constants.tree_overlap = 0.8026;
  constants.network_growth = 1.034;
  constants.network_ring_overlap = 0.701;
  constants.pair_overlap = 0.7798;
  constants.nvls_overlap = 0.945;
  constants.nvls_pair_overlap = 0.6876;
  constants.local_reduce = 0.1027;
  constants.local_gather = 0.1802;
  constants.chain_hops = 0.2999;
  constants.ring_crossing = 0.4139;
  constants.direct = 0.9778;
  constants.open_ring = 0.6163;
  constants.tree = 0.9322;
  constants.tree_network = 0.7893;
  constants.nvls_start = 26.99;
  constants.nvls_tree.rate = 0.9436;
  constants.pcie_hop = 1.131;
  constants.pcie_ramp = 2.378;
  constants.pcie_cpu = 0.7193;
  constants.pcie_crowd = 0.7529;
  constants.pcie_staged = 0.4108;
  constants.pcie_ll = 0.4064;
  constants.pcie_exchange = 1.068;
  constants.node_network = 1644;
  constants.exchange = 0.9606;
  constants.exchange_start = 1.715;
  constants.exchange_peer = 0.2479;
  constants.exchange_simple = 4.621;
  constants.exchange_size = 6.662e+04;
  constants.exchange_post = 2.028;
  constants.network_bandwidth = {0.795, 2.22};
  constants.network_latency = {0.69, 3.91};
  constants.node_bandwidth = {0.786, 1.52};
  constants.node_latency = {0.745, 1.34};
  return constants;
}

}  // namespace topoplan::advise::prediction
