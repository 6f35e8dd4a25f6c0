#include <fmt/format.h>

#include <optional>
#include <set>

#include "plan/collective/contest.hpp"
#include "plan/collective/limit.hpp"
#include "plan/collective/plan_body.hpp"

namespace topoplan {

using namespace planner::collectives;

std::vector<std::string_view> algorithm_names() {
  return {"ring",   "tree",         "double-tree", "halving-doubling", "recursive-doubling",
          "direct", "hierarchical", "in-switch",   "layered",          "packing"};
}

class Planner::State {
 public:
  State(const Topology& topology, PlanRequest request)
      : topology_(topology), request_(std::move(request)), job_(job_of(topology, request_)) {
    if (job_.ranks() > 1) {
      contest_.emplace(topology, request_, job_);
    }
  }

  Plan plan(Bytes size) {
    constexpr Bytes largest{std::uint64_t{1} << 50U};
    if (size > largest) {
      throw Error(fmt::format("the size can be at most {}, not {}", to_string(largest), to_string(size)));
    }
    return describe(size, contest_ && size != Bytes() ? contest_->rank(size) : Ranking{{Timing{.simulated = true}}});
  }

  [[nodiscard]] Duration time_spent() const { return contest_ ? contest_->time_spent() : Duration(); }

 private:
  [[nodiscard]] Plan describe(Bytes size, const Ranking& ranking) const {
    const std::vector<Timing>& timings = ranking.timings;
    const auto timed = [](const Timing& timing) {
      return Timed{timing.candidate->algorithm(), timing.candidate->description(), timing.seconds, timing.simulated};
    };
    const Timing& best = timings.front().candidate ? choose(timings, request_.whole_schedule) : timings.front();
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
    static_cast<Limit&>(plan) = limit_of(topology_, job_, *ranking.bound, size);
    plan.load_seconds = best.candidate->busiest().seconds_per_byte() * static_cast<double>(size.count());
    plan.search_cut_short = ranking.cut_short;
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
  std::optional<Contest> contest_;
};

Planner::Planner(const Topology& topology, PlanRequest request)
    : state_(std::make_unique<State>(topology, std::move(request))) {}

Planner::Planner(Planner&& other) noexcept = default;
Planner& Planner::operator=(Planner&& other) noexcept = default;
Planner::~Planner() = default;

Plan Planner::plan(Bytes size) { return state_->plan(size); }

Duration Planner::time_spent() const { return state_->time_spent(); }

}  // namespace topoplan
