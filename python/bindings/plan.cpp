#include "topoplan/plan.hpp"

#include "module.hpp"
#include "shared.hpp"

namespace topoplan::python {
namespace {

struct HeldPlan {
  Snapshot topology;
  Plan plan;
};

struct HeldPlanner {
  Snapshot topology;
  PlanRequest request;
  /// A call takes it out, and puts it back only if it succeeds. So threads never share it, and nothing is kept from an
  /// interrupted search.
  std::shared_ptr<Planner> idle{};
};

PlanRequest plan_request_in(const Input& in, const Snapshot& topology) {
  PlanRequest request{.ranks = topology.ranks(in["ranks"]), .algorithm = in["algorithm"].text_or_empty()};
  request.root = topology.root(in["root"], request.ranks);
  in["collective"].into(request.collective);
  in["message_cost"].into(request.message_cost);
  in["aggregation"].into(request.aggregation);
  in["time_limit"].into(request.time_limit);
  in["search"].into(request.search);
  in["whole_schedule"].into(request.whole_schedule);
  return request;
}

Output timed_output(const Timed& timed) {
  return record("Timed", {{"algorithm", timed.algorithm},
                          {"description", timed.description},
                          {"seconds", timed.seconds},
                          {"simulated", timed.simulated}});
}

Output plan_output(const Snapshot& topology, const Plan& plan, const Input& planner) {
  const auto limiting_output = [&](const LimitingLink& link) {
    return record("LimitingLink",
                  {{"from_", topology.id(link.from)}, {"to", topology.id(link.to)}, {"bandwidth", link.bandwidth}});
  };
  return record("Plan", {{"algorithm", plan.algorithm},
                         {"description", plan.description},
                         {"seconds", plan.seconds},
                         {"simulated", plan.simulated},
                         {"collective", plan.collective},
                         {"size", plan.size},
                         {"rank_count", plan.rank_count},
                         {"limit_seconds", plan.limit_seconds},
                         {"bottleneck", list_of(plan.bottleneck, limiting_output)},
                         {"bottleneck_reason", plan.bottleneck_reason},
                         {"load_seconds", plan.load_seconds},
                         {"alternatives", list_of(plan.alternatives, timed_output)},
                         {"search_cut_short", plan.search_cut_short},
                         {"limiting_hosts", plan.limiting_hosts},
                         {"depth", plan.depth},
                         {"steps", plan.steps},
                         {"efficiency", plan.efficiency()},
                         {"algorithm_bandwidth", plan.algorithm_bandwidth()},
                         {"bus_bandwidth", plan.bus_bandwidth()},
                         {"request", planner["_request"].object()},
                         {"held", nb::cast(HeldPlan{topology, plan})}});
}

Output call_make_planner(const Input& in) {
  const Snapshot topology(in["topology"]);
  return nb::cast(HeldPlanner{topology, plan_request_in(in, topology)});
}

Output call_plan(const Input& in) {
  const auto size = in["size"].as<Bytes>();
  const Input handle = in["planner"]["_held"];
  auto& held = nb::cast<HeldPlanner&>(handle.object());
  std::shared_ptr<Planner> planner = std::move(held.idle);
  const Plan best = without_gil([&] {
    if (!planner) {
      planner = std::make_shared<Planner>(*held.topology, held.request);
    }
    return planner->plan(size);
  });
  held.idle = std::move(planner);
  return plan_output(held.topology, best, in["planner"]);
}

Output call_plan_schedule(const Input& in) {
  const auto& held = nb::cast<const HeldPlan&>(in["plan"].object());
  const auto ranks = in["ranks"].as<std::optional<std::vector<std::size_t>>>();
  return schedule_output(held.topology,
                         without_gil([&] { return ranks ? held.plan.share(*ranks) : held.plan.schedule(); }));
}

Output call_plan_loads(const Input& in) {
  const auto& held = nb::cast<const HeldPlan&>(in["plan"].object());
  return list_of(without_gil([&] { return held.plan.loads(); }), [&](const LinkLoad& load) {
    return record("LinkLoad",
                  {{"from_", held.topology.id(load.from)}, {"to", held.topology.id(load.to)}, {"bytes", load.bytes}});
  });
}

Output call_save_loads(const Input& in) {
  const auto& held = nb::cast<const HeldPlan&>(in["plan"].object());
  const auto file = in["file"].as<std::filesystem::path>();
  without_gil([&] { save_loads(*held.topology, held.plan.loads(), file); });
  return std::nullopt;
}

Output call_ranks_without_hosts(const Input& in) {
  const Snapshot topology(in["topology"]);
  const PlanRequest request =
      without_hosts(*topology, plan_request_in(in, topology), in["hosts"].as<std::vector<std::string>>());
  return nb::object(nb::make_tuple(topology.ids(request.ranks).object(), request.root));
}

}  // namespace

void bind_plan(nb::module_& module) {
  const nb::class_<HeldPlan> held_plan(module, "HeldPlan", nb::is_final());
  const nb::class_<HeldPlanner> held_planner(module, "HeldPlanner", nb::is_final());
  define(module, {{"make_planner", call_make_planner},
                  {"plan", call_plan},
                  {"plan_schedule", call_plan_schedule},
                  {"plan_loads", call_plan_loads},
                  {"save_loads", call_save_loads},
                  {"ranks_without_hosts", call_ranks_without_hosts},
                  {"algorithm_names", [](const Input&) { return Output(algorithm_names()); }}});
}

}  // namespace topoplan::python
