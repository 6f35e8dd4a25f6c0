#include <fmt/format.h>

#include <algorithm>

#include "base/words.hpp"
#include "model/graph/cheap_trees.hpp"
#include "plan/collective/constructions.hpp"
#include "plan/collective/forest.hpp"
#include "plan/collective/hub_trees.hpp"
#include "plan/collective/shapes.hpp"
#include "plan/congestion/thresholds.hpp"

namespace topoplan::planner::collectives {
namespace {

using Ranks = std::vector<Rank>;

Ranks starting_at(Ranks ranks, Rank first) {
  std::rotate(ranks.begin(), std::find(ranks.begin(), ranks.end(), first), ranks.end());
  return ranks;
}

/// `count` trees with equal parts of the data, of which `grow` builds one.
Recipe even_forest(std::string algorithm, std::string description, std::size_t count,
                   std::function<void(std::size_t, const Wiring&, TreeBuilder&)> grow) {
  const auto build = [count, grow = std::move(grow)](const Wiring& wiring) {
    std::vector<TreeSet> sets(1);
    for (std::size_t number = 0; number < count; ++number) {
      TreeBuilder builder(wiring);
      grow(number, wiring, builder);
      sets.front().trees.push_back({builder.take()});
    }
    return make_forest(wiring.network, std::move(sets));
  };
  return {.algorithm = std::move(algorithm),
          .build = build,
          .description = std::move(description),
          .undivided = count <= 2 ? 1 / static_cast<double>(count) : 0};
}

Recipe flat(const Job& job, std::string algorithm, std::string description, const std::vector<Shape>& shapes) {
  return even_forest(std::move(algorithm), std::move(description), shapes.size(),
                     [job, shapes](std::size_t number, const Wiring& /*wiring*/, TreeBuilder& builder) {
                       builder.grow(starting_at(job.fabric->nesting().order, job.root), shapes[number]);
                     });
}

Recipe chains(const Job& job, const std::vector<Ranks>& rings) {
  Recipe recipe = even_forest("ring", words::counted(rings.size(), "chain"), rings.size(),
                              [root = job.root, rings](std::size_t number, const Wiring& wiring, TreeBuilder& builder) {
                                Ranks chain = starting_at(rings[number], root);
                                if (wiring.reversed) {
                                  std::reverse(chain.begin() + 1, chain.end());
                                }
                                builder.grow(chain, Shape::chain);
                              });
  recipe.depth = Depth::greatest;
  return recipe;
}

/// Each rank takes the route by which a small message arrives first.
Recipe quickest_tree(const Job& job) {
  const auto build = [root = job.root](const Wiring& wiring) {
    const Network& network = wiring.network;
    std::vector<double> delays;
    delays.reserve(network.arcs().size());
    for (const Arc& arc : network.arcs()) {
      delays.push_back(arc.latency + thresholds::small_message / arc.capacity);
    }
    CheapTrees trees(network, false);
    trees.explore(network.ranks()[root], delays, 0);
    return make_forest(network, {{.trees = {{trees.paths_to_all()}}}});
  };
  return {.algorithm = "tree",
          .build = build,
          .description = "one tree of the quickest routes",
          .suits_every_fabric = true,
          .undivided = 1};
}

/// One tree of the hierarchical forest: across the boxes on one rail, and from that rail to the rest of each box.
void grow_by_rail(const Job& job, const Nesting::Runs& boxes, std::size_t rail, Shape across, Shape inside,
                  TreeBuilder& builder) {
  const Ranks& order = job.fabric->nesting().order;
  const auto root_place = static_cast<std::uint32_t>(std::find(order.begin(), order.end(), job.root) - order.begin());
  const std::size_t home = std::upper_bound(boxes.begin(), boxes.end(), root_place) - boxes.begin() - 1;
  const std::size_t count = boxes.size() - 1;
  const auto members = [&](std::size_t distance) {
    const std::size_t box = (home + distance) % count;
    Ranks ranks(order.begin() + boxes[box], order.begin() + boxes[box + 1]);
    return starting_at(ranks, ranks[(root_place - boxes[home] + rail) % ranks.size()]);
  };
  Ranks leaders;
  for (std::size_t distance = 0; distance < count; ++distance) {
    leaders.push_back(members(distance).front());
  }
  Ranks at_home = members(0);
  if (leaders.front() != job.root) {
    builder.grow(Ranks{job.root, leaders.front()}, Shape::star);
    std::erase(at_home, job.root);
  }
  builder.grow(leaders, across);
  // The root feeds every rail, so it cannot also afford a star of its own.
  builder.grow(at_home, leaders.front() == job.root && rail + 1 < at_home.size() ? Shape::chain : inside);
  for (std::size_t distance = 1; distance < count; ++distance) {
    builder.grow(members(distance), inside);
  }
}

void add_hierarchical(const Job& job, const Nesting::Runs& boxes, std::vector<Recipe>& recipes) {
  const std::size_t count = boxes.size() - 1;
  const std::size_t rails =
      std::clamp<std::size_t>(job.ranks() / count, 1, thresholds::most_forest_edges / 2 / job.ranks() + 1);
  const auto add = [&](const std::vector<Shape>& across, Shape inside, std::string_view name) {
    recipes.push_back(even_forest(
        "hierarchical", fmt::format("{} across {} groups on {}", name, count, words::counted(rails, "rail")),
        rails * across.size(), [=, &boxes](std::size_t number, const Wiring& /*wiring*/, TreeBuilder& builder) {
          grow_by_rail(job, boxes, number % rails, across[number / rails], inside, builder);
        }));
  };
  for (const Shape inside : {Shape::star, Shape::chain}) {
    if (count <= thresholds::longest_chain) {
      add({Shape::chain}, inside, "chains");
    }
    if (count > 3 && (inside == Shape::star || count <= thresholds::longest_chain)) {
      add({Shape::binary, Shape::binary_partner}, inside, "double trees");
    }
  }
}

}  // namespace

std::vector<Recipe> tree_recipes(const Job& job) {
  if (has_shards(job.collective)) {
    const Network& network = job.fabric->network();
    return {{.algorithm = "tree",
             .build = [alltoall = job.collective == Collective::alltoall](
                          const Wiring& wiring) { return make_hub_trees(wiring.network, alltoall); },
             .suits_every_fabric = true,
             .last_resort = true,
             .work = thresholds::work_per_hub_arc * hub_count(network) * static_cast<double>(network.arcs().size())}};
  }
  std::vector<Recipe> recipes{quickest_tree(job), flat(job, "tree", "one binary tree", {Shape::binary}),
                              flat(job, "double-tree", "two binary trees", {Shape::binary, Shape::binary_partner})};
  if (!job.rooted()) {
    return recipes;
  }
  recipes.push_back(flat(job, "direct", "straight between the root and each rank", {Shape::star}));
  recipes.push_back(flat(job, "halving-doubling", "a binomial tree", {Shape::binomial}));
  for (const auto& rings : ring_sets(*job.fabric)) {
    recipes.push_back(chains(job, rings));
  }
  for (const Nesting::Runs& boxes : job.fabric->nesting().levels) {
    add_hierarchical(job, boxes, recipes);
    // Above the hosts that takes a tree for each rank of a pod, and the cluster's own plan does as well.
    if (job.structure && job.ranks() > thresholds::small_fabric_ranks) {
      break;
    }
  }
  return recipes;
}

}  // namespace topoplan::planner::collectives
