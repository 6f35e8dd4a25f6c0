#include "topoplan/mscclpp.hpp"

#include "module.hpp"

namespace topoplan::python {
namespace {

Output call_export_mscclpp(const Input& in) {
  const Snapshot topology(in["topology"]);
  MscclppRequest request{.ranks = topology.ranks(in["ranks"]), .algorithm = in["algorithm"].text_or_empty()};
  in["collective"].into(request.collective);
  in["size"].into(request.size);
  in["in_place"].into(request.in_place);
  const MscclppPlan exported = without_gil([&] { return export_mscclpp(*topology, request); });
  return record("MscclppPlan", {{"json", exported.json},
                                {"algorithm", exported.algorithm},
                                {"thread_blocks", exported.thread_blocks},
                                {"size_step", exported.size_step},
                                {"largest_size", exported.largest_size},
                                {"warnings", exported.warnings}});
}

Output call_verify_mscclpp(const Input& in) {
  const Snapshot topology(in["topology"]);
  const auto json = in["json"].text_or_bytes();
  const std::vector<NodeIndex> ranks = topology.ranks(in["ranks"]);
  const MscclppVerdict verdict = without_gil([&] { return verify_mscclpp(*topology, json, ranks); });
  return record(
      "MscclppVerdict",
      {{"valid", verdict.valid}, {"fault", verdict.fault}, {"sizes", verdict.sizes}, {"warnings", verdict.warnings}});
}

}  // namespace

void bind_mscclpp(nb::module_& module) {
  define(module, {{"export_mscclpp", call_export_mscclpp}, {"verify_mscclpp", call_verify_mscclpp}});
}

}  // namespace topoplan::python
