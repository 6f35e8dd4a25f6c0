#include <cmath>

#include "plan/schedule/proof.hpp"
#include "plan/schedule/simulate.hpp"
#include "topoplan/schedule.hpp"

namespace topoplan {

using namespace planner::scheduling;

Verdict verify(const Topology& topology, const Schedule& schedule, Duration message_cost) {
  if (!std::isfinite(message_cost.seconds()) || message_cost < Duration()) {
    throw Error("the cost of a message must be finite and not negative");
  }
  Verdict verdict = prove(topology, schedule);
  if (verdict.valid) {
    verdict.time = simulate(topology, schedule, message_cost);
  }
  return verdict;
}

}  // namespace topoplan
