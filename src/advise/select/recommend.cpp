#include "advise/select/recommend.hpp"

#include <fmt/format.h>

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
  // No library has a kernel for a searched packing of trees.
  const Plan best = plan(topology, {.collective = call.collective,
                                    .size = call.size,
                                    .ranks = {ranks.begin(), ranks.end()},
                                    .aggregation = aggregation,
                                    .search = false});
  const RankSpread spread{ranks.size(), Hosts(topology, ranks).of_job().size(),
                          Structure(topology, ranks).islands().group_count};
  auto [strategy, reason] = strategy_of(best, spread);
  return {std::move(strategy), best.algorithm, best.description, std::move(reason), Duration(best.expected_seconds)};
}

}  // namespace topoplan::advise::selection
