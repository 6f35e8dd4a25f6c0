#include "topoplan/plan.hpp"

#include "module.hpp"

namespace topoplan::python {
namespace {

struct HeldPlan {
  Snapshot topology;
  Plan plan;
};

/// A number is a place in the ranks, as everywhere in MPI and NCCL.
std::size_t root_in(const Input& root, const Snapshot& topology, const std::vector<NodeIndex>& ranks) {
  if (!root.is_text()) {
    return root.as<std::size_t>();
  }
  const auto place = std::find(ranks.begin(), ranks.end(), topology->find(root.as<std::string>()));
  if (place == ranks.end()) {
    root.refuse_value("a rank's number or id");
  }
  return place - ranks.begin();
}

PlanRequest plan_request_in(const Input& in, const Snapshot& topology) {
  PlanRequest request{.ranks = topology.ranks(in["ranks"]),
                      .algorithm = in["algorithm"].as<std::optional<std::string>>().value_or("")};
  request.root = root_in(in["root"], topology, request.ranks);
  in["collective"].into(request.collective);
  in["message_cost"].into(request.message_cost);
  in["aggregation"].into(request.aggregation);
  in["time_limit"].into(request.time_limit);
  return request;
}

Output timed_output(const Timed& timed) {
  return record("Timed", {{"algorithm", timed.algorithm},
                          {"description", timed.description},
                          {"seconds", timed.seconds},
                          {"simulated", timed.simulated}});
}

Output plan_output(const Snapshot& topology, const Plan& plan) {
  const auto link_output = [&](const LimitingLink& link) {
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
                         {"bottleneck", list_of(plan.bottleneck, link_output)},
                         {"bottleneck_reason", plan.bottleneck_reason},
                         {"load_seconds", plan.load_seconds},
                         {"alternatives", list_of(plan.alternatives, timed_output)},
                         {"search_cut_short", plan.search_cut_short},
                         {"depth", plan.depth},
                         {"steps", plan.steps},
                         {"efficiency", plan.efficiency()},
                         {"algorithm_bandwidth", plan.algorithm_bandwidth()},
                         {"bus_bandwidth", plan.bus_bandwidth()},
                         {"_held", nb::cast(HeldPlan{topology, plan})}});
}

Output call_plan(const Input& in) {
  const Snapshot topology(in["topology"]);
  PlanRequest request = plan_request_in(in, topology);
  in["size"].into(request.size);
  return plan_output(topology, without_gil([&] { return plan(*topology, request); }));
}

}  // namespace

void bind_plan(nb::module_& module) {
  const nb::class_<HeldPlan> held_plan(module, "HeldPlan", nb::is_final());
  define(module, {{"plan", call_plan}, {"algorithm_names", [](const Input&) { return Output(algorithm_names()); }}});
}

}  // namespace topoplan::python
