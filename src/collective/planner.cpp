#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "collective/constructions.hpp"
#include "collective/packing.hpp"
#include "collective/plan_body.hpp"
#include "graph/symmetry.hpp"

namespace topoplan {
namespace {

constexpr std::string_view packing_name = "packing";

void check(const PlanRequest& request) {
  const auto names = algorithm_names();
  if (!request.algorithm.empty() && std::find(names.begin(), names.end(), request.algorithm) == names.end()) {
    throw Error(fmt::format("there is no algorithm '{}'; choose from {}", request.algorithm, fmt::join(names, ", ")));
  }
  if (request.ranks.empty()) {
    throw Error("the topology has no accelerators and no CPUs, so there are no ranks");
  }
  if (request.root >= request.ranks.size()) {
    throw Error(fmt::format("the root is rank {}, but the ranks are 0 to {}", request.root, request.ranks.size() - 1));
  }
  if (!(request.message_cost.seconds() >= 0) || request.message_cost > Duration(3600) ||
      !(request.time_limit.seconds() >= 0)) {
    throw Error("the message cost and the time limit must be zero or more, and the former at most an hour");
  }
}

Job job_of(const Topology& topology, const PlanRequest& request) {
  check(request);
  Job job{nullptr, request.collective, static_cast<Rank>(request.root)};
  job.root = job.rooted() ? job.root : 0;
  Network network(topology, request.ranks, request.aggregation && job.collective == Collective::allreduce);
  if (job.collective != Collective::reduce || network.symmetric()) {
    require_reachable(topology, network, job.root, false);
  }
  if (job.collective != Collective::broadcast && !network.symmetric()) {
    require_reachable(topology, network.reversed(), job.root, true);
  }
  if (auto torus = find_uniform_torus(topology, network)) {
    job.torus = std::make_shared<const TorusLayout>(std::move(*torus));
  }
  job.fabric = std::make_shared<Fabric>(std::move(network));
  return job;
}

}  // namespace

std::vector<std::string_view> algorithm_names() {
  return {"ring",   "tree",         "double-tree", "halving-doubling", "recursive-doubling",
          "direct", "hierarchical", "in-switch",   "layered",          packing_name};
}

class Planner::State {
 public:
  State(const Topology& topology, PlanRequest request)
      : topology_(topology),
        request_(std::move(request)),
        job_(job_of(topology, request_)),
        budget_(request_.time_limit, request_.progress) {
    if (job_.ranks() == 1) {
      return;
    }
    constexpr Rank slow_to_build = 4096;
    for (const auto& recipes : {exchange_recipes(job_), tree_recipes(job_)}) {
      for (const Recipe& recipe : recipes) {
        if (recipe.undivided > 0 && !job_.rooted() && job_.ranks() > slow_to_build && request_.algorithm.empty()) {
          reserves_.push_back({recipe});
        } else if (auto candidate = attempt(recipe)) {
          attained_ = std::min(attained_, candidate->busiest().seconds_per_byte());
          constructions_.push_back(std::move(candidate));
        }
      }
    }
    packed_bound_ = bound_ = cut_bound(job_, attained_);
    affordable_ = budget_.covers(least_packing_work(job_));
    packing_.recipe = packing_recipe(job_, packed_bound_, budget_);
    if (constructions_.empty() && reserves_.empty() && !called_up(packing_)) {
      throw Error(why_nothing());
    }
  }

  Plan plan(Bytes size) {
    constexpr Bytes largest{std::uint64_t{1} << 50U};
    if (size > largest) {
      throw Error(fmt::format("the size can be at most {}, not {}", to_string(largest), to_string(size)));
    }
    if (job_.ranks() == 1 || size == Bytes()) {
      return describe(size, {Timing{.simulated = true}});
    }
    const Ranking ranking = rank_candidates({topology_, job_.ranks(), size, request_.message_cost});
    Plan plan = describe(size, ranking.timings);
    plan.search_cut_short = ranking.cut_short;
    return plan;
  }

 private:
  /// A recipe that is costly to follow, and is followed only once some size needs it.
  struct Reserve {
    Recipe recipe{};
    std::optional<std::shared_ptr<const Candidate>> candidate{};
  };

  struct Ranking {
    std::vector<Timing> timings;
    bool cut_short = false;
  };

  /// Null if it is unsuited or not wanted.
  std::shared_ptr<const Candidate> attempt(const Recipe& recipe) {
    try {
      if (request_.algorithm.empty() || request_.algorithm == recipe.algorithm) {
        return std::make_shared<const Candidate>(job_, recipe, scratch_);
      }
    } catch (const Unsuited& reason) {
      obstacle_ = reason.what();
    }
    return nullptr;
  }

  std::shared_ptr<const Candidate> called_up(Reserve& reserve) {
    if (!reserve.candidate) {
      reserve.candidate = attempt(reserve.recipe);
    }
    return *reserve.candidate;
  }

  [[nodiscard]] std::string why_nothing() const {
    if (request_.algorithm.empty()) {
      return fmt::format("no algorithm suits these {} ranks: {}", job_.ranks(), obstacle_);
    }
    return fmt::format("{} cannot run this {}: {}", request_.algorithm, to_string(job_.collective),
                       obstacle_.empty() ? "it has no form for this collective on this topology" : obstacle_);
  }

  /// Packing can only spread the load better or find shallower trees, so it is left out where neither would tell.
  [[nodiscard]] bool worth_packing(const Timing& best, double size) const {
    constexpr Rank packs_in_a_moment = 32;
    constexpr Rank packs_in_a_second = 1024;
    const double limit = bound_.seconds_per_byte * size;
    const bool shallow = best.candidate->depth() <= (job_.collective == Collective::allreduce ? 4 : 2) ||
                         best.candidate->algorithm() == "layered";
    if (job_.ranks() <= packs_in_a_moment) {
      return !shallow || best.seconds > 1.05 * limit || attained_ * size - limit > 0.015 * best.seconds;
    }
    const bool slow_to_fill = !shallow && (best.seconds > 1.06 * limit || best.candidate->algorithm() == "ring");
    return attained_ * size - limit > 0.015 * best.seconds ||
           (slow_to_fill && best.seconds < 2 * limit && job_.ranks() <= packs_in_a_second);
  }

  [[nodiscard]] double widest_limiting_link() const {
    double widest = 0;
    for (const ArcIndex arc : bound_.arcs) {
      widest = std::max(widest, job_.fabric->network().arc(arc).capacity);
    }
    return widest;
  }

  Ranking rank_candidates(const Conditions& conditions) {
    const auto size = static_cast<double>(conditions.size.count());
    std::vector<Timing> timings = time_candidates(constructions_, conditions);
    const auto call_up = [&](Reserve& reserve) {
      if (const auto candidate = called_up(reserve)) {
        const Timing timing = time_candidates({candidate}, conditions).front();
        const auto slower = [&](const Timing& other) { return timing.seconds < other.seconds; };
        timings.insert(std::find_if(timings.begin(), timings.end(), slower), timing);
      }
    };
    const double widest = widest_limiting_link();
    for (Reserve& reserve : reserves_) {
      if (timings.empty() || reserve.recipe.undivided * size / widest < timings.front().seconds) {
        call_up(reserve);
      }
    }
    const bool wanted = timings.empty() || worth_packing(choose(timings), size);
    if (wanted && (affordable_ || timings.empty())) {
      call_up(packing_);
    }
    return {std::move(timings), wanted && (!affordable_ || budget_.exhausted())};
  }

  [[nodiscard]] Plan describe(Bytes size, const std::vector<Timing>& timings) const {
    const auto timed = [](const Timing& timing) {
      return Timed{timing.candidate->algorithm(), timing.candidate->description(), timing.seconds, timing.simulated};
    };
    const Timing& best = timings.front().candidate ? choose(timings) : timings.front();
    Plan plan;
    plan.collective = job_.collective;
    plan.size = size;
    plan.rank_count = job_.ranks();
    plan.body_ = std::make_shared<const Plan::Body>(Plan::Body{job_, best});
    if (!best.candidate) {
      static_cast<Timed&>(plan) = {"none", "nothing has to move", 0, true};
      return plan;
    }
    static_cast<Timed&>(plan) = timed(best);
    const bool packed = std::any_of(timings.begin(), timings.end(),
                                    [](const Timing& t) { return t.candidate->algorithm() == packing_name; });
    const Bound& bound = packed ? packed_bound_ : bound_;
    const auto bytes = static_cast<double>(size.count());
    // Shards that are not all of one size may be a byte short of their share.
    const bool uneven = has_shards(job_.collective) && size.count() % job_.ranks() != 0;
    plan.limit_seconds = bound.seconds_per_byte * (uneven ? bytes - std::fmod(bytes, job_.ranks()) : bytes);
    plan.load_seconds = best.candidate->busiest().seconds_per_byte() * bytes;
    plan.bottleneck_reason = bound.reason;
    for (const ArcIndex index : bound.arcs) {
      const Arc& arc = job_.fabric->network().arc(index);
      plan.bottleneck.push_back({arc.from, arc.to, Bandwidth(arc.capacity)});
    }
    std::set<std::string> listed{plan.algorithm};
    for (const Timing& timing : timings) {
      if (listed.insert(timing.candidate->algorithm()).second) {
        plan.alternatives.push_back(timed(timing));
      }
    }
    plan.depth = best.candidate->depth();
    plan.steps = static_cast<std::uint64_t>(best.steps);
    return plan;
  }

  const Topology& topology_;
  PlanRequest request_;
  Job job_;
  Budget budget_;
  Bound bound_;
  Bound packed_bound_;  // Kept apart, so that a plan does not depend on the sizes planned before it.
  std::vector<std::shared_ptr<const Candidate>> constructions_;
  double attained_ = infinity;  // The least load among them, in seconds per byte.
  std::vector<Reserve> reserves_;
  Reserve packing_;
  bool affordable_ = false;
  Candidate::Scratch scratch_;
  std::string obstacle_;  // Why the last recipe failed.
};

Planner::Planner(const Topology& topology, PlanRequest request) {
  if (request.ranks.empty()) {
    request.ranks = topology.default_ranks();
  }
  state_ = std::make_unique<State>(topology, std::move(request));
}

Planner::Planner(Planner&& other) noexcept = default;
Planner& Planner::operator=(Planner&& other) noexcept = default;
Planner::~Planner() = default;

Plan Planner::plan(Bytes size) { return state_->plan(size); }

}  // namespace topoplan
