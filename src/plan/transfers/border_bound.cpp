#include "plan/transfers/border_bound.hpp"

#include "model/structure/tiers.hpp"

namespace topoplan::planner::transfers {
namespace {

congestion::Bound border_of(const Network& network, const Tier& tier, std::uint32_t group, bool entering, double time) {
  congestion::Bound bound{.seconds_per_byte = time,
                          .proof = entering ? congestion::Proof::inflow : congestion::Proof::outflow};
  for (const ArcIndex arc : border_arcs(network, tier, entering)) {
    if (tier.group[entering ? network.arc(arc).to : network.arc(arc).from] == group) {
      bound.arcs.push_back(arc);
    }
  }
  for (const std::uint32_t number : tier.group) {
    bound.group.push_back(number == group ? 0 : absent);
  }
  return bound;
}

}  // namespace

congestion::Bound border_bound(const Network& network, std::span<const TransferRequest> rows) {
  congestion::Bound bound;
  for (const Tier& tier : find_tiers(network)) {
    std::vector<double> sent(tier.group_count);
    std::vector<double> received(tier.group_count);
    for (const auto& [from, to, size] : rows) {
      if (tier.group[from] != tier.group[to]) {
        sent[tier.group[from]] += static_cast<double>(size.count());
        received[tier.group[to]] += static_cast<double>(size.count());
      }
    }
    for (const bool entering : {true, false}) {
      std::vector<double> times = border_capacities(network, tier, entering);
      for (std::uint32_t group = 0; group < tier.group_count; ++group) {
        times[group] = times[group] > 0 ? (entering ? received : sent)[group] / times[group] : 0;
      }
      if (const auto slowest = std::ranges::max_element(times); *slowest > bound.seconds_per_byte) {
        bound.raise(border_of(network, tier, static_cast<std::uint32_t>(slowest - times.begin()), entering, *slowest));
      }
    }
  }
  return bound;
}

}  // namespace topoplan::planner::transfers
