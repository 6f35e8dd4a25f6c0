#include "topoplan/schedule.hpp"

#include <fmt/format.h>

#include "arrays.hpp"
#include "module.hpp"
#include "plan/schedule/proof.hpp"
#include "plan/schedule/simulate.hpp"
#include "shared.hpp"

namespace topoplan::python {
namespace {

static_assert(sizeof(Step) == 24 && sizeof(planner::scheduling::Transmission) == 32,
              "as STEP and TRANSMISSION in _arrays.py");

Output verdict_output(const Verdict& verdict) {
  return record("Verdict", {{"valid", verdict.valid},
                            {"fault", verdict.fault},
                            {"step", verdict.step},
                            {"seconds", verdict.valid ? Output(verdict.time) : std::nullopt}});
}

Output call_verify(const Input& in) {
  const Snapshot topology(in["topology"]);
  const Schedule schedule = schedule_in(in["schedule"], topology);
  const auto cost = in["message_cost"].as<Duration>();
  return verdict_output(without_gil([&] { return verify(*topology, schedule, cost); }));
}

Output call_verify_file(const Input& in) {
  const Snapshot topology(in["topology"]);
  const auto file = in["file"].as<std::filesystem::path>();
  const auto cost = in["message_cost"].as<Duration>();
  return verdict_output(without_gil([&] { return verify_file(*topology, file, cost); }));
}

Output call_simulate(const Input& in) {
  const Snapshot topology(in["topology"]);
  const Schedule schedule = schedule_in(in["schedule"], topology);
  const auto cost = in["message_cost"].as<Duration>();
  std::vector<planner::scheduling::Transmission> hops;
  const Duration time = without_gil([&] {
    if (const Verdict verdict = planner::scheduling::prove(*topology, schedule); !verdict.valid) {
      throw Error(fmt::format("the schedule is not valid: {}{}",
                              verdict.step ? fmt::format("step {}: ", *verdict.step) : "", verdict.fault));
    }
    return planner::scheduling::simulate(*topology, schedule, cost,
                                         [&](const planner::scheduling::Transmission& hop) { hops.push_back(hop); });
  });
  return record("Simulation", {{"seconds", time}, {"transmissions", array_of(hops, "TRANSMISSION")}});
}

Output call_load_schedule(const Input& in) {
  const Snapshot topology(in["topology"]);
  const auto file = in["file"].as<std::filesystem::path>();
  return schedule_output(topology, without_gil([&] { return load_schedule(*topology, file); }));
}

Output call_save_schedule(const Input& in) {
  const Snapshot topology(in["topology"]);
  const Schedule schedule = schedule_in(in["schedule"], topology);
  const auto file = in["file"].as<std::filesystem::path>();
  without_gil([&] { save_schedule(*topology, schedule, file); });
  return std::nullopt;
}

}  // namespace

Schedule schedule_in(const Input& input, const Snapshot& topology) {
  input.require_instance("Schedule");
  const auto node_in = [&](const Input& id) {
    return id.parsed([&](const std::string& text) { return topology->index(text); });
  };
  const auto nodes_in = [&](const Input& ids) { return ids.each(node_in); };
  const nb::object laid_out = nb::module_::import_("topoplan._arrays").attr("step_array")(input["steps"].object());
  return {.collective = input["collective"].as<Collective>(),
          .size = input["size"].as<Bytes>(),
          .root = input["root"].as<std::size_t>(),
          .ranks = nodes_in(input["ranks"]),
          .routes = input["routes"].each(nodes_in),
          .steps = items_in<Step>({laid_out, "steps"})};
}

Output schedule_output(const Snapshot& topology, const Schedule& schedule) {
  return record(
      "Schedule",
      {{"collective", schedule.collective},
       {"size", schedule.size},
       {"ranks", topology.ids(schedule.ranks)},
       {"routes", list_of(schedule.routes, [&](const std::vector<NodeIndex>& route) { return topology.ids(route); })},
       {"steps", array_of(schedule.steps, "STEP")},
       {"root", schedule.root}});
}

void bind_schedule(nb::module_& module) {
  module.attr("default_message_cost") = default_message_cost.seconds();
  define(module, {{"verify", call_verify},
                  {"verify_file", call_verify_file},
                  {"simulate", call_simulate},
                  {"load_schedule", call_load_schedule},
                  {"save_schedule", call_save_schedule}});
}

}  // namespace topoplan::python
