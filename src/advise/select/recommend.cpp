#include "advise/select/recommend.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "base/disjoint_sets.hpp"
#include "model/adjacency.hpp"
#include "topoplan/plan.hpp"

namespace topoplan::advise::selection {
namespace {

/// How the ranks are spread over the fabric.
struct RankSpread {
  std::size_t ranks = 0;
  std::size_t hosts = 0;
  std::size_t domains = 0;  ///< Hosts, with those that NVLink joins counted as one.

  [[nodiscard]] bool has_two_levels() const { return domains > 1 && domains < ranks; }
};

RankSpread spread_of(const Topology& topology, std::span<const NodeIndex> ranks) {
  DisjointSets groups(topology.nodes().size());
  for (const Link& link : topology.links()) {
    if (link.kind == LinkKind::nvlink && link.status == LinkStatus::active) {
      groups.join(link.from, link.to);
    }
  }
  std::unordered_map<std::string_view, NodeIndex> first_on_host;
  for (const NodeIndex rank : ranks) {
    groups.join(rank, first_on_host.try_emplace(topology.nodes()[rank].host, rank).first->second);
  }
  std::set<NodeIndex> domains;
  for (const NodeIndex rank : ranks) {
    domains.insert(groups.of(rank));
  }
  return {ranks.size(), first_on_host.size(), domains.size()};
}

bool follows_the_fabric(const Timed& timed, const RankSpread& spread) {
  return timed.algorithm == "in-switch" || (timed.algorithm == "hierarchical" && spread.has_two_levels());
}

/// The planner's times are nominal, so a near tie goes to the plan that follows the fabric's own levels.
const Timed& preferred_in(const Plan& best, const RankSpread& spread) {
  constexpr double near_tie = 1.05;
  const auto rival = std::find_if(best.alternatives.begin(), best.alternatives.end(), [&](const Timed& other) {
    return follows_the_fabric(other, spread) && other.seconds <= near_tie * best.seconds;
  });
  return follows_the_fabric(best, spread) || rival == best.alternatives.end() ? best : *rival;
}

/// The strategy's name, and the reason for it.
std::pair<std::string, std::string> strategy_of(const Timed& timed, const RankSpread& spread) {
  if (spread.hosts == 1) {
    return {"single-node", "all ranks are on one host"};
  }
  if (spread.domains == 1) {
    const std::string shared = fmt::format("all {} hosts are in one NVLink domain", spread.hosts);
    if (timed.algorithm == "in-switch") {
      return {"multi-node-nvls", shared + ", whose switches can reduce and multicast"};
    }
    return {"multi-node-nvlink", shared + ", so nothing needs the network"};
  }
  if (!spread.has_two_levels()) {
    return {"flat", "each rank is alone on its host, so all traffic crosses the network"};
  }
  const std::string levels = fmt::format("only the network joins the {} {}", spread.domains,
                                         spread.domains < spread.hosts ? "NVLink domains" : "hosts");
  if (follows_the_fabric(timed, spread)) {
    return {"hierarchical", levels + ", so it pays to work within each and send only shares between them"};
  }
  return {"flat", levels + ", but the planner found no faster plan with separate stages within and between them"};
}

}  // namespace

Recommendation recommend(const Topology& topology, std::span<const NodeIndex> ranks, const CollectiveCall& call,
                         bool aggregation) {
  // No runtime could follow a searched packing of hundreds of trees.
  const Plan best = plan(topology, {.collective = call.collective,
                                    .size = call.size,
                                    .ranks = {ranks.begin(), ranks.end()},
                                    .aggregation = aggregation,
                                    .search = false});
  const RankSpread spread = spread_of(topology, ranks);
  const Timed& chosen = preferred_in(best, spread);
  auto [strategy, reason] = strategy_of(chosen, spread);
  return {std::move(strategy), chosen.algorithm, chosen.description, std::move(reason), Duration(chosen.seconds)};
}

}  // namespace topoplan::advise::selection
