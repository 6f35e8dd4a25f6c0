#include "cli/plan_report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <span>

#include "cli/output.hpp"
#include "plan/collective/plan_words.hpp"

namespace topoplan::cli {
namespace {

void print_bottleneck(const Topology& topology, const Plan& plan) {
  constexpr std::size_t most_named = 6;
  const std::size_t count = plan.bottleneck.size();
  if (count == 0) {
    return;
  }
  Bandwidth total;
  std::vector<std::string> names;
  for (const LimitingLink& link : plan.bottleneck) {
    total = total + link.bandwidth;
    if (names.size() < most_named) {
      names.push_back(fmt::format("{} -> {}", topology.nodes()[link.from].id, topology.nodes()[link.to].id));
    }
  }
  print_line("  bottleneck  {} link{}, {}: {}", count, count == 1 ? "" : "s", to_string(total), plan.bottleneck_reason);
  print_line("              {}{}", fmt::join(names, ", "),
             count > most_named ? fmt::format(" and {} more (--json lists all)", count - most_named) : "");
}

void print_limiting_hosts(const Outcome& outcome) {
  constexpr std::size_t most_named = 8;
  const std::span hosts(outcome.plan.limiting_hosts);
  if (hosts.empty()) {
    return;
  }
  const std::size_t named = std::min(hosts.size(), most_named);
  print_line("  slow hosts  {}{} set{} the limit", fmt::join(hosts.first(named), ", "),
             named < hosts.size() ? fmt::format(" and {} more (--json lists all)", hosts.size() - named) : "",
             hosts.size() == 1 ? "s" : "");
  if (const auto& other = outcome.without_limiting_hosts) {
    print_line("              without {}, {} on {} ranks takes {} ({:+.1f}%)", hosts.size() == 1 ? "it" : "them",
               to_string(other->size), other->rank_count, planner::collectives::time_text(*other),
               (other->seconds / outcome.plan.seconds - 1) * 100);
  }
}

std::string cost_of_damage(const Outcome& outcome) {
  const double before = outcome.undamaged->seconds;
  return before > 0 ? fmt::format("{:+.1f}%", (outcome.plan.seconds / before - 1) * 100) : "-";
}

void print_notes(bool any_estimate, bool cut_short) {
  if (any_estimate) {
    print_line("~ is an estimate from the links' loads; other times are simulated step by step.");
  }
  if (cut_short) {
    print_line("The planner ran out of time; a longer --time-limit may find a better plan.");
  }
}

}  // namespace

void print_plan(const Topology& topology, const Outcome& outcome) {
  constexpr std::size_t most_shown = 4;
  const Plan& plan = outcome.plan;
  print_line("{} of {} on {} rank{}", to_string(plan.collective), to_string(plan.size), plan.rank_count,
             plan.rank_count == 1 ? "" : "s");
  print_line("  algorithm   {}: {}; depth {}, {} steps", plan.algorithm, plan.description, plan.depth, plan.steps);
  print_line("  time        {}, which is {} of the limit of {}", planner::collectives::time_text(plan),
             planner::collectives::share_of_limit(plan), to_string(Duration(plan.limit_seconds)));
  print_line("  bandwidth   {} algorithm, {} bus", to_string(plan.algorithm_bandwidth()),
             to_string(plan.bus_bandwidth()));
  print_bottleneck(topology, plan);
  print_limiting_hosts(outcome);
  bool any_estimate = !plan.simulated;
  std::vector<std::string> others;
  for (std::size_t place = 0; place < std::min(plan.alternatives.size(), most_shown); ++place) {
    const Timed& other = plan.alternatives[place];
    others.push_back(fmt::format("{} {}{}", other.algorithm, planner::collectives::time_text(other),
                                 other.seconds < plan.seconds ? " (a near tie, but deeper)" : ""));
    any_estimate = any_estimate || !other.simulated;
  }
  if (!others.empty()) {
    print_line("  runners-up  {}", fmt::join(others, ", "));
  }
  if (outcome.undamaged) {
    print_line("  damage      {} in time: undamaged, {} on {} ranks takes {}", cost_of_damage(outcome),
               outcome.undamaged->algorithm, outcome.undamaged->rank_count,
               planner::collectives::time_text(*outcome.undamaged));
    any_estimate = any_estimate || !outcome.undamaged->simulated;
  }
  print_notes(any_estimate, plan.search_cut_short);
}

void print_sweep(const Topology& topology, const std::vector<Outcome>& outcomes) {
  const Plan& last = outcomes.back().plan;
  const auto print_row = [](std::string_view size, std::string_view time, std::string_view bus, std::string_view share,
                            const std::string& damage, std::string_view choice) {
    print_line("{:>12}{:>12}{:>13}{:>10}{}{}{}", size, time, bus, share, damage, choice.empty() ? "" : "  ", choice);
  };
  const auto damage_cell = [&](std::string_view text) {
    return outcomes.back().undamaged ? fmt::format("{:>9}", text) : "";
  };
  print_line("{} on {} rank{}", to_string(last.collective), last.rank_count, last.rank_count == 1 ? "" : "s");
  print_row("size", "time", "bus", "of limit", damage_cell("damage"), "algorithm, where it changes");
  std::string previous;
  bool any_estimate = false;
  for (const Outcome& outcome : outcomes) {
    const Plan& plan = outcome.plan;
    const std::string choice = plan.algorithm + ": " + plan.description;
    print_row(to_string(plan.size), planner::collectives::time_text(plan), to_string(plan.bus_bandwidth()),
              planner::collectives::share_of_limit(plan), damage_cell(outcome.undamaged ? cost_of_damage(outcome) : ""),
              choice == previous ? "" : choice);
    previous = choice;
    any_estimate = any_estimate || !plan.simulated;
  }
  print_bottleneck(topology, last);
  print_limiting_hosts(outcomes.back());
  print_notes(any_estimate, last.search_cut_short);
}

}  // namespace topoplan::cli
