#include "run/execute/cases.hpp"

#include <algorithm>

#include "plan/schedule/contract.hpp"
#include "topoplan/error.hpp"

namespace topoplan::test {

std::vector<Plan> every_plan(const Setting& setting, Collective collective, Bytes size, Duration message_cost) {
  std::vector<Plan> plans;
  for (const std::string_view algorithm : algorithm_names()) {
    try {
      plans.push_back(plan(setting.topology, {.collective = collective,
                                              .size = size,
                                              .ranks = setting.ranks,
                                              .root = setting.ranks.size() - 1,
                                              .algorithm = std::string(algorithm),
                                              .message_cost = message_cost,
                                              .aggregation = false,
                                              .time_limit = Duration(0.01),
                                              .ideal = true}));
    } catch (const Error&) {
      continue;  // It does not suit.
    }
  }
  return plans;
}

std::vector<Traffic> random_traffic(std::uint32_t ranks, std::uint64_t largest, std::mt19937& random) {
  std::vector<Traffic> traffic(1 + random() % (std::size_t{2} * ranks * ranks));
  std::uniform_int_distribution<std::uint32_t> rank(0, ranks - 1);
  for (Traffic& row : traffic) {
    row = {rank(random), rank(random), Bytes(std::uniform_int_distribution<std::uint64_t>(0, largest)(random))};
  }
  return traffic;
}

Schedule empty_schedule(Collective collective, std::uint64_t size, std::uint32_t ranks) {
  Schedule schedule{.collective = collective, .size = Bytes(size)};
  for (NodeIndex from = 0; from < ranks; ++from) {
    schedule.ranks.push_back(from);
    for (NodeIndex to = 0; to < ranks; ++to) {
      schedule.routes.push_back({from, to});
    }
  }
  return schedule;
}

Schedule tangle(Collective collective, std::mt19937& random) {
  const std::uint32_t ranks = 2 + random() % 4;
  Schedule schedule = empty_schedule(collective, (1 + random() % 90) * (random() % 2 == 0 ? ranks : 1), ranks);
  schedule.root = random() % ranks;
  const planner::scheduling::Contract contract(schedule);
  std::vector<std::vector<bool>> held(ranks, std::vector<bool>(contract.extent()));
  for (std::uint32_t rank = 0; rank < ranks; ++rank) {
    std::fill(held[rank].begin() + contract.input(rank).begin, held[rank].begin() + contract.input(rank).end, true);
  }
  auto before_group = held;
  for (int attempt = 0; attempt < 150; ++attempt) {
    const auto from = static_cast<std::uint32_t>(random() % ranks);
    const auto to = static_cast<std::uint32_t>((from + 1 + random() % (ranks - 1)) % ranks);
    Step step{random() % contract.extent(), 0, from * ranks + to, static_cast<Operation>(random() % 2),
              !schedule.steps.empty() && random() % 2 == 0};
    const auto& readable = step.with_previous ? before_group : held;
    const std::uint64_t end = std::min(contract.extent(), step.offset + 1 + random() % 100);
    for (auto at = step.offset; at < end && readable[from][at] && (step.operation == Operation::copy || held[to][at]);
         ++at) {
      ++step.bytes;
    }
    if (step.bytes > 0) {
      before_group = readable;
      std::fill_n(held[to].begin() + step.offset, step.bytes, true);
      schedule.steps.push_back(step);
    }
  }
  for (std::uint32_t to = 0; to < ranks; ++to) {
    for (auto at = contract.next_output(to, 0); at < contract.extent(); at = contract.next_output(to, at + 1)) {
      if (!held[to][at]) {
        const auto holder = std::find_if(held.begin(), held.end(), [&](const auto& bytes) { return bytes[at]; });
        schedule.steps.push_back({at, 1, static_cast<std::uint32_t>(holder - held.begin()) * ranks + to});
      }
    }
  }
  return schedule;
}

}  // namespace topoplan::test
