#include "topoplan/doctor.hpp"

#include "module.hpp"
#include "shared.hpp"

namespace topoplan::python {
namespace {

Output call_doctor(const Input& in) {
  const Snapshot topology(in["topology"]);
  const DoctorRequest request{.ranks = topology.ranks(in["ranks"]), .sysfs = in["sysfs"].path_or_empty()};
  return findings_output(topology, without_gil([&] { return doctor(*topology, request); }));
}

}  // namespace

Output findings_output(const Snapshot& topology, const std::vector<Finding>& findings) {
  return list_of(findings, [&](const Finding& finding) {
    return record("Finding", {{"severity", finding.severity},
                              {"check", finding.check},
                              {"message", finding.message},
                              {"evidence", finding.evidence},
                              {"cost", finding.cost},
                              {"fix", finding.fix},
                              {"nodes", topology.ids(finding.nodes)}});
  });
}

void bind_doctor(nb::module_& module) { define(module, {{"doctor", call_doctor}}); }

}  // namespace topoplan::python
