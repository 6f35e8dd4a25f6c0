#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "plan/schedule/contract.hpp"
#include "run/execute/program.hpp"
#include "topoplan/error.hpp"

namespace topoplan::run::execution {
namespace {

Role idle_role(const Schedule& schedule, std::size_t rank) {
  Role role{schedule.collective, schedule.size.count(), schedule.ranks.size(), schedule.root, rank};
  role.uneven = !schedule.blocks.empty();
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

/// The role has its transfers. Its input and output hold their blocks in the order of the ranks, with no gaps.
void find_blocks(const Schedule& schedule, Role& role) {
  if (!role.uneven) {
    return;
  }
  std::vector<Range> touched;
  touched.reserve(role.transfers.size());
  for (const Transfer& transfer : role.transfers) {
    touched.push_back({transfer.offset, transfer.offset + transfer.bytes});
  }
  std::ranges::sort(touched, {}, &Range::begin);
  auto next = touched.begin();
  std::uint64_t touched_until = 0;
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
  Range range;
  for (const auto& [from, to, bytes] : schedule.blocks) {
    range = {range.end, range.end + bytes.count()};
    for (; next != touched.end() && next->begin < range.end; ++next) {
      touched_until = std::max(touched_until, next->end);
    }
    if (range.begin == range.end || (from != role.rank && to != role.rank && touched_until <= range.begin)) {
      continue;
    }
    Block& block = role.blocks.emplace_back(Block{range, std::nullopt, std::nullopt});
    if (from == role.rank) {
      block.input = std::exchange(sent, sent + bytes.count());
    }
    if (to == role.rank) {
      block.output = std::exchange(received, received + bytes.count());
    }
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
  find_blocks(schedule, role);
  return role;
}

std::vector<Role> roles_in(const Schedule& schedule) {
  std::vector<Role> roles{idle_role(schedule, 0)};
  while (roles.size() < schedule.ranks.size()) {
    roles.push_back(idle_role(schedule, roles.size()));
  }
  for_transfers(schedule, [&](std::size_t end, const Transfer& transfer) { roles[end].transfers.push_back(transfer); });
  for (Role& role : roles) {
    find_blocks(schedule, role);
  }
  return roles;
}

}  // namespace topoplan::run::execution
