#include "plan/placement/core_slots.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/letters.hpp"
#include "base/words.hpp"

namespace topoplan::planner::placement {
namespace {

constexpr const char* every_socket = "S*";  // A bare * would bind the rank to core 0.

struct CoreRun {
  std::uint64_t first = 0;
  std::uint64_t count = 0;
};

/// Where a CPU's cores are in hwloc's numbers.
struct CoreRange {
  std::string socket{};  ///< Such as "1:". Without one, cores count through the host.
  CoreRun run{};         ///< Cores that are sure to be there; perhaps none.
  bool whole_socket = false;
};

/// None unless the text is a list such as "0-15,32".
std::vector<CoreRun> runs_in(std::string_view list) {
  constexpr std::uint64_t most_cores = 1U << 20;
  std::vector<CoreRun> runs;
  for (const std::string_view run : words::split(list, ',')) {
    const auto first = words::whole_number(run.substr(0, run.find('-')));
    const auto last = words::whole_number(run.substr(run.find('-') + 1));
    if (!first || !last || *last < *first || *last > most_cores) {
      return {};
    }
    runs.push_back({*first, *last - *first + 1});
  }
  return runs;
}

std::optional<CoreRange> recorded_range(const Node& cpu, const std::vector<const Node*>& on_host) {
  const std::string_view slot = cpu.slot;
  const std::string_view prefix = slot.substr(0, slot.find(':') + 1);
  const auto socket = words::whole_number(slot.substr(0, slot.find(':')));
  const std::vector<CoreRun> runs = runs_in(slot.substr(prefix.size()));
  if (prefix.empty() || !socket || runs.size() != 1) {
    return std::nullopt;
  }
  const auto may_share_socket = [&](const Node* other) {
    return other != &cpu && (other->slot.empty() || other->slot.starts_with(prefix));
  };
  return CoreRange{std::string(prefix), runs[0], runs[0].first == 0 && std::ranges::none_of(on_host, may_share_socket)};
}

/// 0,2,4,... or 1,3,5,...
bool alternates(const std::vector<CoreRun>& runs) {
  const auto breaks_off = [](CoreRun a, CoreRun b) { return a.count != 1 || b.first != a.first + 2; };
  return runs.size() > 2 && runs[0].first < 2 && std::ranges::adjacent_find(runs, breaks_off) == runs.end();
}

/// Whether the host's threads are two equal runs from 0 on.
bool has_two_halves(const std::vector<const Node*>& on_host, std::uint64_t half) {
  const auto has_run_from = [&](std::uint64_t first) {
    return std::ranges::any_of(on_host, [&](const Node* cpu) {
      const std::vector<CoreRun> runs = runs_in(cpu->cores);
      return runs.size() == 1 && runs[0].first == first && runs[0].count == half;
    });
  };
  return on_host.size() == 2 && has_run_from(0) && has_run_from(half);
}

/// For captures that have only Linux's numbers. Where those do not show if a core has two threads, half are counted.
std::optional<CoreRange> inferred_range(const Node& cpu, const std::vector<const Node*>& on_host, const Node& device) {
  const std::vector<CoreRun> runs = runs_in(cpu.cores);
  if (alternates(runs)) {
    constexpr std::size_t shown_by_nvidia_smi = 6;  // It cuts a longer list short.
    return CoreRange{
        fmt::format("{}:", runs[0].first), {0, runs.size() > shown_by_nvidia_smi ? runs.size() / 2 : 0}, true};
  }
  // The first thread of every core is numbered before any second one.
  if (runs.size() == 2 && runs[0].count == runs[1].count && runs[1].first > 2 * runs[0].first) {
    return CoreRange{.run = runs[0]};
  }
  if (runs.size() != 1) {
    return std::nullopt;
  }
  // Grace has one thread to a core.
  if (mentions(device.name, "GH200") || mentions(device.name, "GB200") || mentions(device.name, "GB300")) {
    return CoreRange{.run = runs[0]};
  }
  if (has_two_halves(on_host, runs[0].count)) {
    return CoreRange{fmt::format("{}:", runs[0].first / runs[0].count), {0, runs[0].count / 2}, true};
  }
  return std::nullopt;
}

/// Share `part` of `parts`, or all where there are too few cores.
std::string slot_in(const CoreRange& range, std::uint64_t part, std::uint64_t parts) {
  const std::string& socket = range.socket;
  if (parts > range.run.count) {
    part = 0;
    parts = 1;
  }
  if (parts == 1 && range.whole_socket) {
    return socket + '*';
  }
  const std::uint64_t first = range.run.first + range.run.count * part / parts;
  const std::uint64_t last = range.run.first + range.run.count * (part + 1) / parts - 1;
  return first == last ? fmt::format("{}{}", socket, first) : fmt::format("{}{}-{}", socket, first, last);
}

}  // namespace

CoreSlots divide_cores(const Topology& topology, const Hosts& hosts, std::span<const NodeIndex> devices,
                       std::span<const std::optional<NodeIndex>> cpus) {
  const std::vector<Node>& nodes = topology.nodes();
  std::map<std::optional<NodeIndex>, std::vector<std::size_t>> ranks_near;
  for (std::size_t rank = 0; rank < devices.size(); ++rank) {
    ranks_near[cpus[rank]].push_back(rank);
  }
  CoreSlots result{std::vector<std::string>(devices.size(), every_socket)};
  for (const auto& [cpu, ranks] : ranks_near) {
    std::optional<CoreRange> range;
    if (cpu) {
      std::vector<const Node*> on_host;
      for (const NodeIndex node : hosts.of(*cpu).nodes) {
        if (nodes[node].kind == NodeKind::cpu) {
          on_host.push_back(&nodes[node]);
        }
      }
      range = recorded_range(nodes[*cpu], on_host);
      range = range ? range : inferred_range(nodes[*cpu], on_host, nodes[devices[ranks.front()]]);
    }
    for (std::size_t part = 0; part < ranks.size(); ++part) {
      if (range) {
        result.slots[ranks[part]] = slot_in(*range, part, ranks.size());
      }
      result.overlap = result.overlap || (range ? ranks.size() > std::max<std::uint64_t>(range->run.count, 1)
                                                : hosts.of(devices[ranks[part]]).ranks.size() > 1);
    }
  }
  return result;
}

}  // namespace topoplan::planner::placement
