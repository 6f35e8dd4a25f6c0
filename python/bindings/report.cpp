#include "topoplan/report.hpp"

#include "module.hpp"
#include "shared.hpp"

namespace topoplan::python {
namespace {

Output call_report(const Input& in) {
  const Snapshot topology(in["topology"]);
  ReportRequest request{.title = in["title"].as<std::string>(),
                        .ranks = topology.ranks(in["ranks"]),
                        .damage = damage_in(in),
                        .log = in["log"].each(benchmark_run_in),
                        .sysfs = in["sysfs"].path_or_empty()};
  request.root = topology.root(in["root"], request.ranks);
  in["collective"].into(request.collective);
  in["size"].into(request.size);
  return without_gil([&] { return report(*topology, request); });
}

}  // namespace

void bind_report(nb::module_& module) { define(module, {{"report", call_report}}); }

}  // namespace topoplan::python
