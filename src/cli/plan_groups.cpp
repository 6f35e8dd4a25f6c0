#include "cli/plan_groups.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/words.hpp"
#include "cli/output.hpp"
#include "cli/print_result.hpp"
#include "cli/progress.hpp"
#include "cli/shared_arguments.hpp"
#include "plan/collective/plan_words.hpp"
#include "topoplan/compare.hpp"

namespace topoplan::cli {
namespace {

constexpr std::string_view group_number_mark = "{}";

void check_group_options(const Arguments& arguments, std::size_t groups) {
  if (arguments.has("--trace")) {
    throw Error("--trace shows one collective, so it cannot go with --groups");
  }
  if (const auto root = arguments.find("--root"); root && !words::whole_number(*root)) {
    throw Error(fmt::format("--root: with --groups, give a place in each group, such as 0, and not '{}'", *root));
  }
  if (const auto file = arguments.find("--schedule");
      file && groups > 1 && file->find(group_number_mark) == std::string::npos) {
    throw Error("--schedule writes a file for each group, so put {} in its name for the number, as in 's{}.json'");
  }
}

/// A lost device leaves its groups, and the other ranks stay in theirs.
void drop_lost_ranks(const GroupedJob& job, std::vector<GroupRequest>& groups) {
  std::vector<bool> survives(job.topology.nodes().size());
  for (const NodeIndex rank : surviving(job.topology, job.request.ranks, job.damage)) {
    survives[rank] = true;
  }
  for (std::size_t number = 0; number < groups.size(); ++number) {
    GroupRequest& group = groups[number];
    if (group.root < group.ranks.size()) {
      const auto root = group.ranks.begin() + static_cast<std::ptrdiff_t>(group.root);
      if (is_rooted(group.collective) && !survives[*root]) {
        throw Error(fmt::format("group {}: --without removes the root, '{}'; choose another with --root", number,
                                job.topology.nodes()[*root].id));
      }
      const auto before = std::count_if(group.ranks.begin(), root, [&](NodeIndex rank) { return survives[rank]; });
      group.root = is_rooted(group.collective) ? before : 0;
    }
    std::erase_if(group.ranks, [&](NodeIndex rank) { return !survives[rank]; });
    if (group.ranks.empty()) {
      throw Error(fmt::format("group {}: --without leaves it no rank", number));
    }
  }
}

void save_group_schedules(const GroupedJob& job, const std::vector<GroupRequest>& groups, const JointPlan& joint,
                          const std::string& pattern) {
  std::vector<bool> shared(job.topology.nodes().size());
  for (const std::size_t place : job.share.value_or(std::vector<std::size_t>())) {
    shared[job.request.ranks[place]] = true;
  }
  for (std::size_t number = 0; number < groups.size(); ++number) {
    std::string file = pattern;
    for (std::size_t at = 0; (at = file.find(group_number_mark, at)) != std::string::npos;) {
      file.replace(at, group_number_mark.size(), std::to_string(number));
    }
    std::vector<std::size_t> places;
    for (std::size_t place = 0; place < groups[number].ranks.size(); ++place) {
      if (shared[groups[number].ranks[place]]) {
        places.push_back(place);
      }
    }
    save_schedule(job.topology, job.share ? joint.share(number, places) : joint.schedule(number), file);
  }
}

/// "8 groups of 16 ranks".
std::string groups_text(const JointPlan& joint) {
  const auto [smallest, largest] = std::ranges::minmax(joint.groups, {}, &GroupPlan::rank_count);
  return fmt::format("{} of {}{}", words::counted(joint.groups.size(), "group"),
                     smallest.rank_count < largest.rank_count ? fmt::format("{} to ", smallest.rank_count) : "",
                     words::counted(largest.rank_count, "rank"));
}

Bandwidth joint_busbw(double seconds, const JointPlan& joint) {
  return joint.bus_bandwidth() * (joint.seconds / seconds);
}

void print_joint_footnotes(const JointPlan& joint) {
  print_line("Times are predicted for the last group to finish, and bandwidths are for one group.");
  if (joint.search_cut_short) {
    print_line("The planner ran out of time; a longer --time-limit may find a better plan.");
  }
}

void print_joint_plan(const JointPlan& joint, const Comparison& nccl) {
  const GroupPlan& last = joint.groups[joint.last];
  print_line("{} of {} in {} at once", to_string(last.collective), to_string(last.size), groups_text(joint));
  Table facts{{"this plan", fmt::format("{} expected: {} busbw", to_string(Duration(joint.expected_seconds)),
                                        to_string(joint.expected_bus_bandwidth()))}};
  if (nccl.nccl_seconds) {
    facts.push_back({"NCCL", fmt::format("{}: {} busbw{}", to_string(Duration(*nccl.nccl_seconds)),
                                         to_string(joint_busbw(*nccl.nccl_seconds, joint)),
                                         nccl.gains_over_nccl == true ? ""
                                         : joint.ideal                ? "; this plan gains nothing over NCCL"
                                                                      : "; there is nothing to gain over NCCL")});
  }
  if (joint.limit_seconds > 0) {
    facts.push_back({"limit", fmt::format("{}: {} busbw", to_string(Duration(joint.limit_seconds)),
                                          to_string(joint_busbw(joint.limit_seconds, joint)))});
    facts.push_back({"bottleneck", "for all the groups together, " + joint.bottleneck_reason});
    facts.push_back(
        {"nominal", fmt::format("{} at the links' nominal rates; the busiest link needs {}",
                                planner::collectives::nominal_text(joint), to_string(Duration(joint.load_seconds)))});
  }
  facts.push_back({"algorithm", fmt::format("{}: {}", joint.algorithm, joint.description)});
  if (joint.distinct_plans > 1) {
    const GroupPlan& first = *std::ranges::min_element(joint.groups, {}, &GroupPlan::expected_seconds);
    facts.push_back(
        {"groups", fmt::format("{} different plans; group {} ends last, and the first after {}", joint.distinct_plans,
                               joint.last, to_string(Duration(first.expected_seconds)))});
  }
  print_table(facts, "<", "  ");
  print_joint_footnotes(joint);
}

void print_joint_sweep(const std::vector<JointPlan>& plans, const NcclBaseline& nccl) {
  print_line("{} in {} at once", to_string(plans.back().groups.front().collective), groups_text(plans.back()));
  Table table{{"size", "expected", "busbw", "NCCL", "limit", "algorithm"}};
  for (const JointPlan& joint : plans) {
    const std::optional<double> theirs = nccl.compare(joint).nccl_seconds;
    table.push_back({to_string(joint.groups.front().size), to_string(Duration(joint.expected_seconds)),
                     to_string(joint.expected_bus_bandwidth()), theirs ? to_string(Duration(*theirs)) : "-",
                     to_string(Duration(joint.limit_seconds)), joint.algorithm});
  }
  print_table(table, ">>>>><", "  ");
  print_joint_footnotes(plans.back());
}

}  // namespace

void plan_in_groups(const Arguments& arguments, const GroupedJob& job, bool prints_file) {
  std::vector<GroupRequest> groups =
      groups_of(job.topology, job.request, groups_in(arguments, job.request.ranks.size()));
  check_group_options(arguments, groups.size());
  drop_lost_ranks(job, groups);
  std::vector<JointPlan> plans;
  for (const Bytes size : sizes_in(arguments)) {
    Progress progress;
    PlanRequest settings = job.request;
    settings.progress = [&](double share) {
      progress.update(fmt::format("searching at {}: {:.1f}% of the limit so far", to_string(size), 100 * share));
    };
    for (GroupRequest& group : groups) {
      group.size = size;
    }
    plans.push_back(plan_groups(job.topology, groups, settings));
  }
  if (const auto file = arguments.find("--schedule")) {
    save_group_schedules(job, groups, plans.front(), *file);
  }
  if (const auto file = arguments.find("--loads")) {
    save_loads(job.topology, plans.front().loads(), *file);
  }
  if (prints_file) {
    return;
  }
  const NcclBaseline nccl(job.topology, groups, job.request);
  if (arguments.json()) {
    print_each_size("plans", plans, [&](JsonWriter& json, const JointPlan& joint) {
      json.object([&] {
        write::results::write_fields(json, job.topology, joint);
        write::results::write_fields(json, job.topology, nccl.compare(joint));
      });
    });
  } else {
    plans.size() == 1 ? print_joint_plan(plans.front(), nccl.compare(plans.front())) : print_joint_sweep(plans, nccl);
  }
}

}  // namespace topoplan::cli
