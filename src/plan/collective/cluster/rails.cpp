#include "plan/collective/cluster/rails.hpp"

#include <algorithm>

#include "plan/collective/pattern.hpp"
#include "plan/congestion/thresholds.hpp"

namespace topoplan::planner::collectives::cluster {
namespace {

/// What is left of a share after rounding.
constexpr double sliver = 1e-9;

std::vector<double> uplink_capacities(const SwitchGraph& switches) {
  std::vector<double> capacities(switches.leaf_count());
  for (std::uint32_t leaf = 0; leaf < capacities.size(); ++leaf) {
    for (const ArcIndex arc : switches.uplinks(leaf)) {
      capacities[leaf] += switches.network().two_way_capacity(arc);
    }
  }
  return capacities;
}

double least_time(const Cluster& cluster, const std::vector<CohortDemand>& demands,
                  const std::vector<double>& uplinks) {
  const Tier& pods = cluster.structure().levels.front().pods;
  std::vector<double> capacity(pods.group_count);
  for (std::uint32_t leaf = 0; leaf < uplinks.size(); ++leaf) {
    capacity[pods.group[cluster.switches().leaf(leaf)]] += uplinks[leaf];
  }
  std::vector<double> leaving(pods.group_count);
  double time = 0;
  for (std::uint32_t number = 0; number < demands.size(); ++number) {
    const Cohort& cohort = cluster.cohorts()[number];
    leaving[cohort.pod] += demands[number].beyond_pod;
    time = std::max({time, demands[number].busiest / cohort.capacity,
                     leaving[cohort.pod] > 0 ? leaving[cohort.pod] / capacity[cohort.pod] : 0});
  }
  return time;
}

}  // namespace

Rails::Rails(const Cluster& cluster, const std::vector<CohortDemand>& demands)
    : cluster_(cluster), shares_(demands.size()) {
  const std::vector<double> uplinks = uplink_capacities(cluster.switches());
  target_ = least_time(cluster, demands, uplinks);
  std::vector<double> weights(uplinks.size(), 1);
  std::vector<double> loads;
  bool overloaded = true;
  for (int round = 0; overloaded && round < thresholds::rail_rounds; ++round) {
    loads.assign(uplinks.size(), 0);
    for (std::uint32_t cohort = 0; cohort < demands.size(); ++cohort) {
      divide(cohort, demands[cohort].busiest, weights);
      for (std::size_t port = 0; port < shares_[cohort].size(); ++port) {
        loads[cluster.cohorts()[cohort].ports[port].leaf] += demands[cohort].beyond_pod * shares_[cohort][port];
      }
    }
    overloaded = false;
    for (std::size_t leaf = 0; leaf < loads.size(); ++leaf) {
      if (loads[leaf] > 0 && uplinks[leaf] > 0) {
        const double room = target_ * uplinks[leaf] / loads[leaf];
        overloaded = overloaded || room < 1 - thresholds::balancing_gain;
        weights[leaf] = std::clamp(weights[leaf] * room, sliver, 1.0);
      }
    }
  }
}

/// In proportion to capacity times weight, except that no port gets more than it can carry by the target.
void Rails::divide(std::uint32_t cohort, double demand, const std::vector<double>& leaf_weights) {
  const auto& ports = cluster_.cohorts()[cohort].ports;
  std::vector<double>& shares = shares_[cohort];
  shares.assign(ports.size(), 0);
  std::vector<bool> full(ports.size());
  for (bool changed = true; changed;) {
    double left = 1;
    double weight = 0;
    for (std::size_t port = 0; port < ports.size(); ++port) {
      left -= full[port] ? shares[port] : 0;
      weight += full[port] ? 0 : ports[port].capacity * leaf_weights[ports[port].leaf];
    }
    changed = false;
    for (std::size_t port = 0; port < ports.size(); ++port) {
      if (!full[port]) {
        const double wanted = left * ports[port].capacity * leaf_weights[ports[port].leaf] / weight;
        const double most = target_ * ports[port].capacity / demand;
        full[port] = wanted > most * (1 + sliver);
        shares[port] = full[port] ? most : wanted;
        changed = changed || full[port];
      }
    }
  }
}

double Rails::Matching::pair_within(const SwitchLevel& level, const Cohort& from, const Cohort& to) {
  double paired = 0;
  for (auto out = from.by_leaf.begin(), in = to.by_leaf.begin(); out != from.by_leaf.end() && in != to.by_leaf.end();) {
    const std::uint32_t out_plane = level.plane[from.ports[*out].leaf];
    const std::uint32_t in_plane = level.plane[to.ports[*in].leaf];
    if (out_left_[*out] < sliver || out_plane < in_plane) {
      ++out;
    } else if (in_left_[*in] < sliver || in_plane < out_plane) {
      ++in;
    } else {
      const double share = std::min(out_left_[*out], in_left_[*in]);
      matches_.push_back({*out, *in, share});
      out_left_[*out] -= share;
      in_left_[*in] -= share;
      paired += share;
    }
  }
  return paired;
}

void Rails::Matching::pair(const Rails& rails, std::uint32_t from, std::uint32_t to) {
  const Cluster& cluster = rails.cluster_;
  const Cohort& sender = cluster.cohorts()[from];
  const Cohort& receiver = cluster.cohorts()[to];
  matches_.clear();
  out_left_ = rails.shares_[from];
  in_left_ = rails.shares_[to];
  double paired = 0;
  for (const SwitchLevel& level : std::span(cluster.structure().levels).subspan(sender.pod == receiver.pod ? 0 : 1)) {
    paired += pair_within(level, sender, receiver);
  }
  if (matches_.empty()) {
    throw Unsuited("two hosts share no rail, and no switch joins their rails");
  }
  complete_ = paired > 1 - 1e3 * sliver;
  for (Match& match : matches_) {
    match.share /= paired;
  }
}

}  // namespace topoplan::planner::collectives::cluster
