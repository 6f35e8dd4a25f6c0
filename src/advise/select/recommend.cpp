#include "advise/select/recommend.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/structure/hosts.hpp"
#include "model/structure/structure.hpp"
#include "topoplan/plan.hpp"

namespace topoplan::advise::selection {
namespace {

/// How the ranks are spread over the fabric.
struct RankSpread {
  std::size_t ranks = 0;
  std::size_t hosts = 0;
  std::size_t islands = 0;

  [[nodiscard]] bool has_two_levels() const { return islands > 1 && islands < ranks; }
};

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
  if (spread.islands == 1) {
    const std::string shared = fmt::format("all {} hosts are in one NVLink domain", spread.hosts);
    if (timed.algorithm == "in-switch") {
      return {"multi-node-nvls", shared + ", whose switches can reduce and multicast"};
    }
    return {"multi-node-nvlink", shared + ", so nothing needs the network"};
  }
  if (!spread.has_two_levels()) {
    return {"flat", "each rank is alone on its host, so all traffic crosses the network"};
  }
  const std::string levels = fmt::format("only the network joins the {} {}", spread.islands,
                                         spread.islands < spread.hosts ? "NVLink domains" : "hosts");
  if (follows_the_fabric(timed, spread)) {
    return {"hierarchical",
            levels +
                ", so it pays to reduce or gather within each, and have each rank send only its own part between them"};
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
  const RankSpread spread{ranks.size(), Hosts(topology, ranks).of_job().size(),
                          Structure(topology, ranks).islands().group_count};
  const Timed& chosen = preferred_in(best, spread);
  auto [strategy, reason] = strategy_of(chosen, spread);
  return {std::move(strategy), chosen.algorithm, chosen.description, std::move(reason), Duration(chosen.seconds)};
}

}  // namespace topoplan::advise::selection
