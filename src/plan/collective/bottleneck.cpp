#include "plan/collective/bottleneck.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>

#include "base/first_few.hpp"
#include "model/spellings.hpp"

namespace topoplan::planner::collectives {
namespace {

constexpr std::size_t most_named_in_reason = 4;

std::string share_of_message(double times) {
  if (std::abs(times - 1) < 1e-9) {
    return "the whole message";
  }
  return times < 1 ? fmt::format("{:.4g}% of the message", 100 * times)
                   : fmt::format("{:.{}g} times the message", times, times < 1000 ? 4 : 7);
}

class Explainer {
 public:
  Explainer(const Topology& topology, const Network& network, const congestion::Bound& bound)
      : topology_(topology), network_(network), bound_(bound) {
    std::vector<bool> seen(bound.group.size());
    for (Rank rank = 0; rank < network.rank_count() && !bound.group.empty(); ++rank) {
      if (const std::uint32_t group = group_of(rank); group != absent) {
        members_.push_back(rank);
        if (!seen[group]) {
          leaders_.push_back(rank);
        }
        seen[group] = true;
      }
    }
  }

  [[nodiscard]] std::string sentence(Amount measure) const {
    using enum congestion::Proof;
    double capacity = 0;
    for (const ArcIndex arc : bound_.arcs) {
      capacity += network_.arc(arc).capacity;
    }
    const double each = capacity / static_cast<double>(std::max<std::size_t>(leaders_.size(), 1));
    const std::string rate = fmt::format("{} of link bandwidth{}", to_string(Bandwidth(each)), kinds_of_link());
    const double bytes = bound_.seconds_per_byte * each;
    const std::string amount = measure == Amount::bytes
                                   ? to_string(Bytes(static_cast<std::uint64_t>(std::round(bytes))))
                                   : share_of_message(bytes);
    if (bound_.proof == prices) {
      return fmt::format("however the traffic is routed, it saturates some of these links, with {}: {}", rate, links());
    }
    if (bound_.proof == cut) {
      return fmt::format("{} must cross these links, with {}: {}", amount, rate, links());
    }
    return fmt::format("{} must {} {} over {}{}{}{}", subject(), bound_.proof == inflow ? "receive" : "send", amount,
                       rate, are_alike(each) ? "" : ", on average",
                       bound_.proof == aggregated_outflow ? ", even with in-switch reduction" : "",
                       leaders_.size() == 1 ? ": " + links() : "");
  }

 private:
  [[nodiscard]] const Node& node(NodeIndex index) const { return topology_.nodes()[network_.original(index)]; }
  [[nodiscard]] const Node& device(Rank rank) const { return node(network_.ranks()[rank]); }
  [[nodiscard]] std::uint32_t group_of(Rank rank) const { return bound_.group[network_.ranks()[rank]]; }

  [[nodiscard]] std::string links() const {
    return first_few(bound_.arcs, ", ", most_named_in_reason, [&](ArcIndex arc) {
      return fmt::format("{} -> {}", node(network_.arc(arc).from).id, node(network_.arc(arc).to).id);
    });
  }

  /// " (NVLink and PCIe)", or nothing if one has no name.
  [[nodiscard]] std::string kinds_of_link() const {
    // By the topology's numbers. Few links get past the first test.
    std::vector<bool> is_start(topology_.nodes().size());
    std::vector<bool> is_limiting(network_.arcs().size());
    for (const ArcIndex arc : bound_.arcs) {
      is_start[network_.original(network_.arc(arc).from)] = true;
      is_limiting[arc] = true;
    }
    const auto limits = [&](NodeIndex from, NodeIndex to) {
      const ArcIndex arc = is_start[from] ? network_.find(network_.node_for(from), network_.node_for(to)) : absent;
      return arc != absent && is_limiting[arc];
    };
    std::set<std::string_view> kinds;
    bool is_named = true;
    for (const Link& link : topology_.links()) {
      if (link.status == LinkStatus::active &&
          (limits(link.from, link.to) || (!link.directed && limits(link.to, link.from)))) {
        kinds.insert(title_of(link.kind));
        is_named = is_named && link.kind < LinkKind::other;
      }
    }
    return is_named ? fmt::format(" ({})", fmt::join(kinds, " and ")) : "";
  }

  /// Whether every group has links of this capacity.
  [[nodiscard]] bool are_alike(double each) const {
    std::vector<double> capacities(bound_.group.size());
    for (const ArcIndex index : bound_.arcs) {
      const Arc& arc = network_.arc(index);
      capacities[bound_.group[bound_.proof == congestion::Proof::inflow ? arc.to : arc.from]] += arc.capacity;
    }
    return std::ranges::all_of(leaders_,
                               [&](Rank leader) { return std::abs(capacities[group_of(leader)] / each - 1) < 1e-6; });
  }

  [[nodiscard]] bool groups_are_hosts() const {
    std::unordered_map<std::string_view, std::uint32_t> group_on;
    std::size_t hosts = 0;
    for (Rank rank = 0; rank < network_.rank_count(); ++rank) {
      const auto [entry, is_new] = group_on.try_emplace(device(rank).host, group_of(rank));
      if (entry->first.empty() || entry->second != group_of(rank)) {
        return false;
      }
      hosts += is_new && entry->second != absent ? 1 : 0;
    }
    return hosts == leaders_.size();
  }

  [[nodiscard]] std::string subject() const {
    const std::size_t count = leaders_.size();
    const bool alone = count == members_.size();
    const bool hosts = !alone && groups_are_hosts();
    const auto name_of = [&](Rank rank) { return hosts ? device(rank).host : device(rank).id; };
    const std::string names = first_few(hosts ? leaders_ : members_, ", ", most_named_in_reason, name_of);
    if (count == 1) {
      return alone || hosts ? names : "the group of " + names;
    }
    const NodeKind kind = device(members_.front()).kind;
    std::string noun = hosts ? "hosts" : kind == NodeKind::cuda || kind == NodeKind::rocm ? "GPUs" : "ranks";
    if (!alone && !hosts) {
      const bool even = members_.size() % count == 0;
      noun = fmt::format("groups of {}{} {}", even ? "" : "about ", (members_.size() + count / 2) / count, noun);
    }
    return fmt::format("each of {}{} {}{}", members_.size() == network_.rank_count() ? "the " : "", count, noun,
                       2 * members_.size() <= network_.rank_count() ? " (" + names + ")" : "");
  }

  const Topology& topology_;
  const Network& network_;
  const congestion::Bound& bound_;
  std::vector<Rank> members_;  ///< Of the bound's groups.
  std::vector<Rank> leaders_;  ///< The first of each.
};

}  // namespace

std::string explain_bottleneck(const Topology& topology, const Network& network, const congestion::Bound& bound,
                               Amount amount) {
  return bound.arcs.empty() ? "" : Explainer(topology, network, bound).sentence(amount);
}

}  // namespace topoplan::planner::collectives
