#include "cli/place_report.hpp"

#include <algorithm>
#include <cstdlib>

#include "cli/output.hpp"

namespace topoplan::cli {
namespace {

void print_ranks(const Topology& topology, const Placement& placement, const Launch& launch) {
  const auto cell = [](const std::string& text) { return text.empty() ? "-" : text; };
  const std::size_t shown = room_for(placement.devices.size(), 16);
  Table rows{{"rank", "device", "NIC", "cores"}};
  for (std::size_t number = 0; number < shown; ++number) {
    const Launch::Rank& rank = launch.ranks()[number];
    const std::string nic =
        rank.nic_name.empty() || rank.nic_name == rank.nic ? rank.nic : fmt::format("{} ({})", rank.nic, rank.nic_name);
    rows.push_back(
        {std::to_string(number), topology.nodes()[placement.devices[number]].id, cell(nic), cell(rank.cores)});
  }
  print_table(rows, "><");
  print_rest(placement.devices.size(), shown, "rank");
}

/// HIP would apply an inherited mask on top of ours.
void print_masks_to_unset(const Launch& launch) {
  const auto is_amd = [](const Launch::Host& host) { return host.visible_devices.starts_with("ROCR_"); };
  for (const char* variable : {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"}) {
    if (std::getenv(variable) != nullptr && std::any_of(launch.hosts().begin(), launch.hosts().end(), is_amd)) {
      print_line("unset {}", variable);
    }
  }
}

}  // namespace

void print_placement(const Topology& topology, const Placement& placement, const Launch& launch,
                     PlaceObjective objective) {
  const auto proof = [&](PlaceObjective line) { return placement.optimal && objective == line ? " (optimal)" : ""; };
  Table facts{
      {"cost", fmt::format("{}{}, against {} with rank i on device i (the sum of all flows' times)",
                           to_string(placement.cost), proof(PlaceObjective::cost), to_string(placement.naive_cost))}};
  if (placement.busiest && placement.naive_busiest) {
    facts.push_back({"busiest link",
                     fmt::format("{} -> {} is busy for {}{}, against {}", topology.nodes()[placement.busiest->from].id,
                                 topology.nodes()[placement.busiest->to].id, to_string(placement.busiest->time),
                                 proof(PlaceObjective::congestion), to_string(placement.naive_busiest->time))});
  }
  print_table(facts);
  print_line();
  print_ranks(topology, placement, launch);
  print_line();
  print_masks_to_unset(launch);
  for (const Launch::Host& host : std::span(launch.hosts()).first(room_for(launch.hosts().size(), 2))) {
    if (!host.visible_devices.empty()) {
      print_line("{}{}", host.visible_devices, launch.hosts().size() > 1 ? "  # " + host.name : "");
    }
  }
}

}  // namespace topoplan::cli
