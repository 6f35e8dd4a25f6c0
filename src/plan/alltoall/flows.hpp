// The routes of many pairs of ranks, kept flat: a few hundred ranks already have tens of thousands.
#pragma once

#include <span>
#include <vector>

#include "model/graph/network.hpp"

namespace topoplan::planner::uneven {

/// The bytes of one pair that take one route, relays included.
struct Flow {
  std::uint32_t pair = 0;
  std::uint32_t hops = 0;
  std::size_t first_arc = 0;
  std::uint64_t bytes = 0;
};

class Flows {
 public:
  explicit Flows(const Network& network) : network_(&network), loads_(network.arcs().size()) {}

  /// Pairs come in rising order.
  void add(std::uint32_t pair, std::span<const ArcIndex> path, std::uint64_t bytes) {
    flows_.push_back({pair, static_cast<std::uint32_t>(path.size()), arcs_.size(), bytes});
    arcs_.insert(arcs_.end(), path.begin(), path.end());
    for (const ArcIndex arc : path) {
      loads_[arc] += static_cast<double>(bytes);
    }
  }
  void reserve(std::size_t flows, std::size_t hops) {
    flows_.reserve(flows);
    arcs_.reserve(hops);
  }

  [[nodiscard]] const Network& network() const { return *network_; }
  [[nodiscard]] const std::vector<Flow>& all() const { return flows_; }
  [[nodiscard]] std::size_t hops() const { return arcs_.size(); }
  [[nodiscard]] std::span<const ArcIndex> path(const Flow& flow) const {
    return std::span(arcs_).subspan(flow.first_arc, flow.hops);
  }
  /// Calls `visit` with each part of the path from one rank that holds the bytes to the next.
  void for_each_leg(const Flow& flow, auto visit) const {
    const std::span<const ArcIndex> arcs = path(flow);
    for (std::size_t start = 0, end = 1; end <= arcs.size(); ++end) {
      if (end == arcs.size() || !network_->forwards(network_->arc(arcs[end]).from)) {
        visit(arcs.subspan(start, end - start));
        start = end;
      }
    }
  }
  [[nodiscard]] std::uint32_t legs(const Flow& flow) const {
    std::uint32_t count = 0;
    for_each_leg(flow, [&](std::span<const ArcIndex> /*leg*/) { ++count; });
    return count;
  }

  /// Bytes, by arc.
  [[nodiscard]] const std::vector<double>& loads() const { return loads_; }
  [[nodiscard]] double busy_time(ArcIndex arc) const { return loads_[arc] / network_->arc(arc).capacity; }
  /// That of the busiest arc.
  [[nodiscard]] double congestion() const {
    double most = 0;
    for (ArcIndex arc = 0; arc < loads_.size(); ++arc) {
      most = std::max(most, busy_time(arc));
    }
    return most;
  }

 private:
  const Network* network_;
  std::vector<Flow> flows_;
  std::vector<ArcIndex> arcs_;
  std::vector<double> loads_;
};

}  // namespace topoplan::planner::uneven
