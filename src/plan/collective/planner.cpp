#include "plan/collective/contests.hpp"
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
  State(const Topology& topology, PlanRequest request) : topology_(topology), contests_(topology, std::move(request)) {}

  Plan plan(Bytes size) {
    check_size(size);
    return describe(size, contests_.rank(size));
  }

  [[nodiscard]] Duration time_spent() const { return contests_.time_spent(); }

 private:
  [[nodiscard]] Plan describe(Bytes size, const Ranking& ranking) const {
    const Job& job = contests_.job();
    const std::vector<Timing>& timings = ranking.timings;
    const Timing& best = timings.front().candidate ? choose(timings, contests_.request()) : timings.front();
    Plan plan;
    static_cast<Timed&>(plan) = timed(best);
    plan.collective = job.collective;
    plan.size = size;
    plan.rank_count = job.ranks();
    plan.ideal = contests_.request().ideal;
    plan.profile = contests_.expectation().profile();
    plan.body_ = std::make_shared<const Plan::Body>(Plan::Body{best.candidate ? best.candidate->job() : job, best});
    if (!best.candidate) {
      return plan;
    }
    static_cast<Limit&>(plan) = limit_of(topology_, job, *ranking.bound, size);
    plan.load_seconds = best.candidate->busiest().seconds_per_byte() * static_cast<double>(size.count());
    plan.search_cut_short = ranking.cut_short;
    plan.alternatives = alternatives_to(best, timings);
    plan.depth = best.candidate->depth();
    plan.steps = static_cast<std::uint64_t>(best.steps);
    return plan;
  }

  const Topology& topology_;
  Contests contests_;
};

Planner::Planner(const Topology& topology, PlanRequest request)
    : state_(std::make_unique<State>(topology, std::move(request))) {}

Planner::Planner(Planner&& other) noexcept = default;
Planner& Planner::operator=(Planner&& other) noexcept = default;
Planner::~Planner() = default;

Plan Planner::plan(Bytes size) { return state_->plan(size); }

Duration Planner::time_spent() const { return state_->time_spent(); }

}  // namespace topoplan
