#include "topoplan/launch.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/letters.hpp"
#include "model/runtime_names.hpp"
#include "model/structure/nics.hpp"
#include "plan/placement/core_slots.hpp"
#include "plan/placement/rank_script.hpp"

namespace topoplan {
namespace {

/// Neither launcher's file has quotes, and both give meanings to other characters.
std::string checked_name(const std::string& name) {
  const auto is_plain = [](char letter) { return is_letter(letter) || is_digit(letter); };
  const auto is_allowed = [&](char letter) {
    return is_plain(letter) || letter == '-' || letter == '.' || letter == '_';
  };
  if (name.empty()) {
    throw Error("a launcher needs host names, and a device has none");
  }
  if (!is_plain(name.front()) || !std::all_of(name.begin(), name.end(), is_allowed)) {
    throw Error(fmt::format("'{}' is not a host name that a launcher can read", name));
  }
  return name;
}

/// The verbs names of a NIC's working ports, or else its own name.
std::string name_of_nic(const Node& nic, const std::vector<RdmaPort>& ports) {
  std::string names;
  for (const RdmaPort& port : ports) {
    if (port.works) {
      names.append(names.empty() ? "" : ",").append(port.name);
    }
  }
  return ports.empty() ? nic.name : names;
}

}  // namespace

Launch::Launch(const Topology& topology, std::span<const NodeIndex> devices) {
  const std::vector<Node>& nodes = topology.nodes();
  const Hosts hosts(topology, devices);
  const Nics nics(topology);
  const std::vector<Nodes> best = nics.best_nics(hosts, Structure(topology, devices));
  auto ports = rdma_ports(topology);
  std::vector<std::vector<Pairing>> pairings;
  pairings.reserve(best.size());
  for (std::size_t host = 0; host < best.size(); ++host) {
    pairings.push_back(nics.pair_up(hosts.all()[host].ranks, best[host]));
  }
  std::vector<std::vector<const Node*>> residents(best.size());
  std::vector<std::optional<NodeIndex>> cpus;
  for (const NodeIndex device : devices) {
    const std::uint32_t host = hosts.number_of(device);
    Rank& rank =
        ranks_.emplace_back(Rank{.host = host, .local_rank = static_cast<std::uint32_t>(residents[host].size())});
    residents[host].push_back(&nodes[device]);
    if (!pairings[host].empty()) {
      const NodeIndex nic = pairings[host][rank.local_rank].nic;
      rank.nic = nodes[nic].id;
      rank.nic_name = name_of_nic(nodes[nic], ports[nic]);
    }
    const std::optional<NodeIndex> cpu = nics.seat(device).cpu;
    rank.cores = cpu ? nodes[*cpu].cores : "";
    cpus.push_back(cpu);
  }
  planner::placement::CoreSlots cores = planner::placement::divide_cores(topology, hosts, devices, cpus);
  slots_ = std::move(cores.slots);
  slots_overlap_ = cores.overlap;

  const auto in_slurm = slurm_names(topology);
  for (const std::vector<const Node*>& on_host : residents) {
    // A launcher must not guess the host of a device that names none.
    const std::string& name = std::ranges::min(on_host, {}, &Node::host)->host;
    const std::string slurm_name(in_slurm.at(name));
    hosts_.push_back({name, planner::placement::visible_devices(on_host)});
    // Open MPI copes with a domain, which ssh may need, but in a job it knows a host by no other name than Slurm's.
    details_.push_back({slurm_name, name.starts_with(slurm_name + '.') ? name : slurm_name,
                        planner::placement::show_devices_command(on_host)});
  }
}

std::string Launch::slurm_host_file() const {
  std::string text;
  for (const Rank& rank : ranks_) {
    text += checked_name(details_[rank.host].slurm_name) + '\n';
  }
  return text;
}

std::string Launch::rank_file() const {
  std::string text = fmt::format(
      "# Open MPI 4: mpirun --rankfile THIS_FILE PROGRAM\n"
      "# Open MPI 5: mpirun --map-by rankfile:file=THIS_FILE{} PROGRAM\n",
      slots_overlap_ ? " --bind-to :overload-allowed" : "");
  for (std::size_t number = 0; number < ranks_.size(); ++number) {
    const Rank& rank = ranks_[number];
    if (rank.cores.find_first_not_of("0123456789,-") != std::string::npos) {
      throw Error(fmt::format("'{}' is not a list of cores, such as 0-15,32-47", rank.cores));
    }
    if (!rank.cores.empty() && (number == 0 || rank.cores != ranks_[number - 1].cores)) {
      text += fmt::format("# Near Linux's cores {}\n", rank.cores);
    }
    text += fmt::format("rank {}={} slot={}\n", number, checked_name(details_[rank.host].mpi_name), slots_[number]);
  }
  return text;
}

std::string Launch::environment_script() const {
  std::vector<planner::placement::ScriptHost> hosts;
  hosts.reserve(hosts_.size());
  for (std::size_t host = 0; host < hosts_.size(); ++host) {
    hosts.push_back({hosts_[host].name, details_[host].slurm_name, details_[host].show_devices});
  }
  return planner::placement::rank_script(ranks_, hosts);
}

}  // namespace topoplan
