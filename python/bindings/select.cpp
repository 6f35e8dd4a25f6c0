#include "topoplan/select.hpp"

#include <array>

#include "module.hpp"
#include "shared.hpp"

namespace topoplan::python {
namespace {

constexpr auto buffer_mode_names = std::to_array<std::string_view>({"any", "in-place", "out-of-place"});
constexpr auto vendor_names = std::to_array<std::string_view>({"nvidia", "amd"});

CollectiveCall collective_call_in(const Input& in) {
  return {.collective = in["collective"].as<Collective>(),
          .size = in["size"].as<Bytes>(),
          .type = in["dtype"].parsed(parse_data_type)};
}

CollectiveCall mscclpp_call_in(const Input& in) {
  CollectiveCall call = collective_call_in(in);
  in["in_place"].into(call.in_place);
  in["cumem"].into(call.cumem);
  in["capture"].into(call.capture);
  return call;
}

ExecutionPlan execution_plan_in(const Input& input) {
  ExecutionPlan plan{.name = input["name"].as<std::string>(),
                     .buffers = BufferMode(input["buffers"].one_of(buffer_mode_names))};
  input["file"].into(plan.file);
  input["collective"].into(plan.collective);
  input["world_size"].into(plan.world_size);
  input["ranks_per_node"].into(plan.ranks_per_node);
  input["least_size"].into(plan.least_size);
  input["most_size"].into(plan.most_size);
  input["size_step"].into(plan.size_step);
  return plan;
}

Output execution_plan_output(const ExecutionPlan& plan) {
  return record("ExecutionPlan", {{"name", plan.name},
                                  {"file", plan.file},
                                  {"collective", plan.collective},
                                  {"world_size", plan.world_size},
                                  {"ranks_per_node", plan.ranks_per_node},
                                  {"buffers", buffer_mode_names.at(static_cast<std::size_t>(plan.buffers))},
                                  {"least_size", plan.least_size},
                                  {"most_size", plan.most_size},
                                  {"size_step", plan.size_step}});
}

MscclppSetup setup_in(const Input& input) {
  input.require_instance("MscclppSetup");
  MscclppSetup setup{.vendor = GpuVendor(input["vendor"].one_of(vendor_names)),
                     .plans = input["plans"].each(execution_plan_in)};
  input["world_size"].into(setup.world_size);
  input["ranks_per_node"].into(setup.ranks_per_node);
  input["compute_capability"].into(setup.compute_capability);
  input["nvls"].into(setup.nvls);
  input["symmetric_memory"].into(setup.symmetric_memory);
  input["nccl_fallback"].into(setup.nccl_fallback);
  input["fp8_nvls"].into(setup.fp8_nvls);
  if (setup.world_size == 0) {
    input["world_size"].refuse_value("at least 1");
  }
  return setup;
}

Output nccl_choice_output(const NcclChoice& choice) {
  return record("NcclChoice",
                {{"algorithm", choice.algorithm}, {"protocol", choice.protocol}, {"seconds", choice.time}});
}

Output recommendation_output(const Recommendation& advice) {
  return record("Recommendation", {{"strategy", advice.strategy},
                                   {"algorithm", advice.algorithm},
                                   {"description", advice.description},
                                   {"reason", advice.reason},
                                   {"seconds", advice.time}});
}

Output selection_output(const Selection& selection) {
  return record("Selection", {{"algorithm", selection.algorithm},
                              {"reason", selection.reason},
                              {"warnings", selection.warnings},
                              {"plan_file", selection.plan_file},
                              {"recommendation", none_or(selection.recommendation, recommendation_output)},
                              {"ranking", list_of(selection.ranking, nccl_choice_output)}});
}

Output call_load_execution_plans(const Input& in) {
  const auto folder = in["folder"].as<std::filesystem::path>();
  return list_of(without_gil([&] { return load_execution_plans(folder); }), execution_plan_output);
}

Output call_mscclpp_setup(const Input& in) {
  const Snapshot topology(in["topology"]);
  const std::vector<NodeIndex> ranks = topology.ranks(in["ranks"]);
  const MscclppSetup setup = without_gil([&] { return mscclpp_setup(*topology, ranks); });
  return record("MscclppSetup", {{"world_size", setup.world_size},
                                 {"ranks_per_node", setup.ranks_per_node},
                                 {"vendor", vendor_names.at(static_cast<std::size_t>(setup.vendor))},
                                 {"compute_capability", setup.compute_capability},
                                 {"nvls", setup.nvls}});
}

Output call_select_mscclpp(const Input& in) {
  const MscclppSetup setup = setup_in(in["setup"]);
  const MscclppChoice choice = select_mscclpp(setup, mscclpp_call_in(in));
  return record("MscclppChoice",
                {{"algorithm", choice.algorithm.empty() ? std::nullopt : Output(choice.algorithm)},
                 {"rule", choice.rule},
                 {"warning", choice.warning},
                 {"plan", choice.plan == nullptr ? std::nullopt : execution_plan_output(*choice.plan)}});
}

Output call_explain_mscclpp(const Input& in) {
  const Snapshot topology(in["topology"]);
  const std::vector<NodeIndex> ranks = topology.ranks(in["ranks"]);
  const MscclppSetup setup = in["setup"].given() ? setup_in(in["setup"]) : mscclpp_setup(*topology, ranks);
  if (setup.world_size != ranks.size()) {
    in["setup"]["world_size"].refuse_value("the number of ranks, " + std::to_string(ranks.size()));
  }
  const CollectiveCall call = mscclpp_call_in(in);
  return selection_output(without_gil([&] { return explain_mscclpp(*topology, ranks, setup, call); }));
}

Output call_select_nccl(const Input& in) {
  return none_or(select_nccl(predictor_in(in["predictor"]), collective_call_in(in), in["allow_nvls"].as<bool>()),
                 nccl_choice_output);
}

Output call_explain_nccl(const Input& in) {
  return selection_output(
      explain_nccl(predictor_in(in["predictor"]), collective_call_in(in), in["allow_nvls"].as<bool>()));
}

Output call_nccl_tuner_table(const Input& in) { return nccl_tuner_table(predictor_in(in["predictor"])); }

}  // namespace

void bind_select(nb::module_& module) {
  define(module, {{"load_execution_plans", call_load_execution_plans},
                  {"mscclpp_setup", call_mscclpp_setup},
                  {"select_mscclpp", call_select_mscclpp},
                  {"explain_mscclpp", call_explain_mscclpp},
                  {"select_nccl", call_select_nccl},
                  {"explain_nccl", call_explain_nccl},
                  {"nccl_tuner_table", call_nccl_tuner_table}});
}

}  // namespace topoplan::python
