#include <fmt/format.h>

#include <unordered_map>

#include "plan/schedule/contract.hpp"
#include "run/execute/program.hpp"
#include "topoplan/error.hpp"

namespace topoplan::run::execution {
namespace {

Role idle_role(const Schedule& schedule, std::size_t rank) {
  Role role{schedule.collective, schedule.size.count(), schedule.ranks.size(), schedule.root, rank};
  if (rank >= role.ranks || role.root >= role.ranks) {
    throw Error(fmt::format("a schedule of {} ranks has no rank {}", role.ranks, std::max(rank, role.root)));
  }
  return role;
}

/// Calls `visit` with each end of each step: the rank, and the step as it sees it.
template <typename Visitor>
void for_transfers(const Schedule& schedule, Visitor visit) {
  std::unordered_map<NodeIndex, std::uint32_t> rank_of;
  for (std::uint32_t i = 0; i < schedule.ranks.size(); ++i) {
    rank_of[schedule.ranks[i]] = i;
  }
  const std::uint64_t extent = planner::scheduling::Contract(schedule).extent();
  std::uint32_t group = 0;
  for (std::size_t i = 0; i < schedule.steps.size(); ++i) {
    const Step& step = schedule.steps[i];
    group += step.with_previous ? 0 : 1;
    if (step.route >= schedule.routes.size() || schedule.routes[step.route].empty() || step.offset > extent ||
        step.bytes > extent - step.offset) {
      throw Error(fmt::format("step {} has no route, or its range leaves the vector", i));
    }
    const auto from = rank_of.find(schedule.routes[step.route].front());
    const auto to = rank_of.find(schedule.routes[step.route].back());
    if (from == rank_of.end() || to == rank_of.end()) {
      throw Error(
          fmt::format("step {} starts or ends at a switch, but only ranks can run steps: plan without aggregation", i));
    }
    if (from == to) {
      throw Error(fmt::format("step {} leads from a rank to itself", i));
    }
    visit(from->second, Transfer{step.offset, step.bytes, group, to->second, step.operation, true});
    visit(to->second, Transfer{step.offset, step.bytes, group, from->second, step.operation, false});
  }
}

}  // namespace

Role role_in(const Schedule& schedule, std::size_t rank) {
  Role role = idle_role(schedule, rank);
  for_transfers(schedule, [&](std::size_t end, const Transfer& transfer) {
    if (end == rank) {
      role.transfers.push_back(transfer);
    }
  });
  return role;
}

std::vector<Role> roles_in(const Schedule& schedule) {
  std::vector<Role> roles{idle_role(schedule, 0)};
  while (roles.size() < schedule.ranks.size()) {
    roles.push_back(idle_role(schedule, roles.size()));
  }
  for_transfers(schedule, [&](std::size_t end, const Transfer& transfer) { roles[end].transfers.push_back(transfer); });
  return roles;
}

}  // namespace topoplan::run::execution
