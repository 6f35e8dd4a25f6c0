#include "topoplan/launch.hpp"

#include "module.hpp"

namespace topoplan::python {
namespace {

Launch launch_in(const Input& in) {
  const Snapshot topology(in["topology"]);
  const std::vector<NodeIndex> devices = topology.ranks(in["devices"]);
  return without_gil([&] { return Launch(*topology, devices); });
}

Output call_launch_ranks(const Input& in) {
  const Launch launch = launch_in(in);
  return list_of(launch.ranks(), [&](const Launch::Rank& rank) {
    return record("LaunchRank", {{"host", launch.hosts()[rank.host].name},
                                 {"local_rank", rank.local_rank},
                                 {"nic", rank.nic},
                                 {"nic_name", rank.nic_name},
                                 {"cores", rank.cores}});
  });
}

Output call_launch_hosts(const Input& in) {
  return list_of(launch_in(in).hosts(), [](const Launch::Host& host) {
    return record("LaunchHost", {{"name", host.name}, {"visible_devices", host.visible_devices}});
  });
}

Output call_slurm_host_file(const Input& in) { return launch_in(in).slurm_host_file(); }
Output call_rank_file(const Input& in) { return launch_in(in).rank_file(); }
Output call_environment_script(const Input& in) { return launch_in(in).environment_script(); }

}  // namespace

void bind_launch(nb::module_& module) {
  define(module, {{"launch_ranks", call_launch_ranks},
                  {"launch_hosts", call_launch_hosts},
                  {"slurm_host_file", call_slurm_host_file},
                  {"rank_file", call_rank_file},
                  {"environment_script", call_environment_script}});
}

}  // namespace topoplan::python
