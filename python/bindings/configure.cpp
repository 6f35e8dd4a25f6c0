#include "topoplan/configure.hpp"

#include "module.hpp"

namespace topoplan::python {
namespace {

template <class Write>
Output configuration_output(const Write& write) {
  const Configuration file = without_gil(write);
  return record("Configuration", {{"text", file.text}, {"warnings", file.warnings}});
}

Output call_nccl_topology(const Input& in) {
  return configuration_output([topology = Snapshot(in["topology"])] { return nccl_topology(*topology); });
}

Output call_nccl_environment(const Input& in) {
  const Snapshot topology(in["topology"]);
  const NcclEnvironmentRequest request{.ranks = topology.ranks(in["ranks"]),
                                       .topology_file = in["topology_file"].path_or_empty()};
  return configuration_output([&] { return nccl_environment(*topology, request); });
}

Output call_slurm_topology(const Input& in) {
  return configuration_output([topology = Snapshot(in["topology"])] { return slurm_topology(*topology); });
}

Output call_slurm_blocks(const Input& in) {
  return configuration_output([topology = Snapshot(in["topology"])] { return slurm_blocks(*topology); });
}

}  // namespace

void bind_configure(nb::module_& module) {
  define(module, {{"nccl_topology", call_nccl_topology},
                  {"nccl_environment", call_nccl_environment},
                  {"slurm_topology", call_slurm_topology},
                  {"slurm_blocks", call_slurm_blocks}});
}

}  // namespace topoplan::python
