#include "cli/place_report.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "cli/output.hpp"

namespace topoplan::cli {
namespace {

constexpr std::size_t most_ranks_shown = 64;

void print_ranks(const Topology& topology, const Placement& placement, const Launch& launch, std::size_t shown) {
  using Row = std::array<std::string, 4>;
  const auto cell = [](const std::string& text) { return text.empty() ? "-" : printable(text); };
  std::vector<Row> rows{{"rank", "device", "NIC", "cores"}};
  for (std::size_t number = 0; number < shown; ++number) {
    const Launch::Rank& rank = launch.ranks()[number];
    const std::string nic =
        rank.nic_name.empty() || rank.nic_name == rank.nic ? rank.nic : fmt::format("{} ({})", rank.nic, rank.nic_name);
    rows.push_back(
        {std::to_string(number), cell(topology.nodes()[placement.devices[number]].id), cell(nic), cell(rank.cores)});
  }
  std::array<std::size_t, 3> widths{};
  for (const Row& row : rows) {
    for (std::size_t column = 0; column < widths.size(); ++column) {
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  for (const Row& row : rows) {
    print_line("{:>{}}  {:<{}}  {:<{}}  {}", row[0], widths[0], row[1], widths[1], row[2], widths[2], row[3]);
  }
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
  const auto proof = [&](PlaceObjective line) { return placement.optimal && objective == line ? ", optimal" : ""; };
  print_line("cost: {}{} (naive order: {})", to_string(placement.cost), proof(PlaceObjective::cost),
             to_string(placement.naive_cost));
  if (placement.busiest && placement.naive_busiest) {
    print_line("busiest link: {} -> {} for {}{} (naive order: {})", topology.nodes()[placement.busiest->from].id,
               topology.nodes()[placement.busiest->to].id, to_string(placement.busiest->time),
               proof(PlaceObjective::congestion), to_string(placement.naive_busiest->time));
  }
  const std::size_t shown = std::min(placement.devices.size(), most_ranks_shown);
  print_line();
  print_ranks(topology, placement, launch, shown);
  if (shown < placement.devices.size()) {
    print_line("and {} more: see --json, --env, --rankfile and --hostfile", placement.devices.size() - shown);
    return;
  }
  print_line();
  print_masks_to_unset(launch);
  for (const Launch::Host& host : launch.hosts()) {
    if (!host.visible_devices.empty()) {
      print_line("{}{}", host.visible_devices, launch.hosts().size() > 1 ? "  # " + host.name : "");
    }
  }
}

}  // namespace topoplan::cli
