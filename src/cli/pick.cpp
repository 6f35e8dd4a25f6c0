#include "topoplan/pick.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/print_result.hpp"
#include "cli/topology_arguments.hpp"
#include "topoplan/cluster.hpp"

namespace topoplan::cli {
namespace {

/// An empty list means none, as a script on an idle machine would give it.
std::vector<NodeIndex> busy_devices(const Topology& topology, const Arguments& arguments) {
  const auto listed = [&](const std::string& list) {
    return list.empty() ? std::vector<NodeIndex>() : select_ranks(topology, {.devices = list});
  };
  const auto on_hosts = [&](const std::string& list) {
    std::vector<NodeIndex> devices;
    if (!list.empty()) {
      const Topology hosts = select_hosts(topology, list);
      for (const Node& node : hosts.nodes()) {
        if (!node.host.empty()) {
          devices.push_back(topology.index(node.id));
        }
      }
    }
    return devices;
  };
  std::vector<NodeIndex> busy = arguments.find("--busy", listed).value_or(std::vector<NodeIndex>());
  const std::vector<NodeIndex> more = arguments.find("--busy-hosts", on_hosts).value_or(std::vector<NodeIndex>());
  busy.insert(busy.end(), more.begin(), more.end());
  return busy;
}

Status run_pick(const Arguments& arguments) {
  const auto count = static_cast<std::size_t>(arguments.find("COUNT", parse_count).value_or(0));
  const Collective collective = arguments.find("--collective", parse_collective).value_or(Collective::allreduce);
  const Job job = load_job(arguments);
  const Picked picked = pick(job.topology, {count, collective, job.ranks, busy_devices(job.topology, arguments)});
  if (arguments.json()) {
    print_result(job.topology, picked);
    return Status::done;
  }
  const auto hosts = write::results::picked_hosts_of(picked, job.topology);
  // The lists are for --devices and --nodelist, so they are whole.
  Table facts{{"devices", fmt::format("{}", fmt::join(ids_of(job.topology, picked.devices), ","))}};
  if (!hosts.empty()) {
    facts.push_back({"hosts", fmt::format("{}", fmt::join(hosts, ","))});
  }
  if (count > 1) {
    facts.push_back({"expected", fmt::format("{} busbw from the best plan for 1 GiB",
                                             to_string(picked.expected * bus_factor(collective, count)))});
    facts.push_back(
        {"limit", fmt::format("{} busbw ({} algbw) for {}", to_string(picked.limit * bus_factor(collective, count)),
                              to_string(picked.limit), to_string(collective))});
  }
  facts.push_back(
      {"search", picked.exhaustive ? "every choice was tried" : "only choices that lie close together were tried"});
  print_table(facts);
  return Status::done;
}

}  // namespace

Command pick_command() {
  return {.name = "pick",
          .summary = "Choose the free devices that give a job the most bandwidth",
          .examples = {"topoplan pick dgx1-v100 4 --busy 0", "topoplan pick dgx-h100 16 --nodes 4 --busy-hosts node1"},
          .parameters = with_topology({
              {"COUNT", "How many devices the job needs"},
              {"--busy", "Devices that are taken, by number or id, such as 0-3,6", "LIST"},
              {"--busy-hosts", "Hosts that are taken, such as gpu[01-08]", "LIST"},
              {"--collective", "What the job mostly runs (default allreduce)", "NAME"},
          }),
          .run = run_pick};
}

}  // namespace topoplan::cli
