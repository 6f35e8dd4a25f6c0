#include "cli/plan_traffic.hpp"

#include "base/words.hpp"
#include "cli/output.hpp"
#include "cli/print_result.hpp"
#include "cli/shared_arguments.hpp"
#include "cli/topology_arguments.hpp"
#include "topoplan/alltoall.hpp"

namespace topoplan::cli {
namespace {

void print_alltoall(const AlltoallPlan& plan) {
  print_line("uneven alltoall on {}: {} in all, and at most {} to or from one",
             words::counted(plan.schedule.ranks.size(), "rank"), to_string(plan.moved), to_string(plan.size));
  if (plan.moved == Bytes()) {
    print_line("  No rank sends to another, so there is nothing to plan.");
    return;
  }
  const auto time = [](double seconds) { return to_string(Duration(seconds)); };
  const double relayed = static_cast<double>(plan.relayed.count()) / static_cast<double>(plan.moved.count());
  Table facts{{"time", time(plan.seconds)},
              {"limit", fmt::format("{}; the plan takes {:.1f}% longer", time(plan.limit_seconds),
                                    100 / plan.efficiency() - 100)},
              {"bottleneck", plan.bottleneck_reason}};
  if (plan.unbalanced_seconds > plan.seconds) {
    facts.push_back({"unbalanced", fmt::format("at least {}, if each block went whole along its shortest route",
                                               time(plan.unbalanced_seconds))});
  }
  facts.push_back({"steps", fmt::format("{}, verified; {:.1f}% of the bytes are relayed by other ranks",
                                        plan.schedule.steps.size(), 100 * relayed)});
  print_table(facts, "<", "  ");
  print_line("Times are simulated at the links' nominal rates.");
}

}  // namespace

Status plan_traffic(const Arguments& arguments, bool prints_file) {
  const Job job = load_job(arguments);
  const std::vector<Traffic> traffic = load_traffic(job.topology, arguments.text("--traffic"), job.ranks);
  // Ranks keep their numbers, so one that is taken away must have no traffic.
  const Topology topology = damaged(job.topology, damage_of(arguments, job.topology));
  const AlltoallRequest request{
      .ranks = job.ranks,
      .message_cost = arguments.find("--message-cost", parse_duration).value_or(default_message_cost),
      .relays = !arguments.has("--no-relays")};
  const AlltoallPlan plan = plan_alltoall(topology, traffic, request);
  if (const auto file = arguments.find("--trace")) {
    save_trace(topology, plan.schedule, request.message_cost, *file);
  }
  if (const auto file = arguments.find("--schedule")) {
    save_schedule(topology, plan.schedule, *file);
  }
  if (const auto file = arguments.find("--loads")) {
    save_loads(topology, plan.loads, *file);
  }
  if (prints_file) {
    return Status::done;
  }
  if (arguments.json()) {
    // Every plan has this key.
    print_result(topology, plan, {{"alternatives", std::vector<int>()}});
  } else {
    print_alltoall(plan);
  }
  return Status::done;
}

}  // namespace topoplan::cli
