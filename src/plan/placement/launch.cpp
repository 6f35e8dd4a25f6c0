#include "topoplan/launch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/letters.hpp"
#include "plan/placement/core_slots.hpp"
#include "plan/placement/neighbourhood.hpp"
#include "plan/placement/rank_script.hpp"
#include "topoplan/query.hpp"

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

}  // namespace

Launch::Launch(const Topology& topology, std::span<const NodeIndex> devices) {
  const std::vector<Node>& nodes = topology.nodes();
  std::map<std::string_view, std::uint32_t> host_numbers;
  std::vector<std::vector<const Node*>> residents;
  for (const NodeIndex device : devices) {
    const Node& node = nodes[NodeRef(device).index_in(topology)];
    const std::uint32_t host = host_numbers.emplace(node.host, residents.size()).first->second;
    residents.resize(host_numbers.size());
    ranks_.push_back({.host = host, .local_rank = static_cast<std::uint32_t>(residents[host].size())});
    residents[host].push_back(&node);
  }

  planner::placement::Neighbourhood neighbourhood(topology, devices);
  std::vector<std::optional<NodeIndex>> cpus;
  for (std::size_t rank = 0; rank < devices.size(); ++rank) {
    if (const auto nic = neighbourhood.take_nearest(devices[rank], NodeKind::nic)) {
      ranks_[rank].nic = nodes[*nic].id;
      ranks_[rank].nic_name = neighbourhood.name_of(*nic);
    }
    const auto cpu = neighbourhood.take_nearest(devices[rank], NodeKind::cpu);
    ranks_[rank].cores = cpu ? nodes[*cpu].cores : "";
    cpus.push_back(cpu);
  }
  planner::placement::CoreSlots cores = planner::placement::divide_cores(topology, devices, cpus);
  slots_ = std::move(cores.slots);
  slots_overlap_ = cores.overlap;

  const auto in_slurm = slurm_names(topology);
  for (const std::vector<const Node*>& on_host : residents) {
    const std::string& name = on_host.front()->host;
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
