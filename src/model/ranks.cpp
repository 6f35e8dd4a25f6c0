#include <fmt/format.h>

#include <algorithm>
#include "base/words.hpp"
#include "model/device_names.hpp"
#include "model/structure/hosts.hpp"
#include "topoplan/cluster.hpp"

namespace topoplan {
namespace {

std::optional<std::pair<std::uint64_t, std::uint64_t>> range_in(std::string_view word) {
  const std::vector<std::string_view> ends = words::split(word, '-');
  const auto first = words::whole_number(ends.front());
  const auto last = words::whole_number(ends.back());
  if (ends.size() != 2 || !first || !last) {
    return std::nullopt;
  }
  if (*first > *last) {
    throw Error(fmt::format("the range '{}' in --devices runs backwards", word));
  }
  return std::pair(*first, *last);
}

std::vector<NodeIndex> listed_ranks(const Topology& topology, std::string_view list) {
  const DeviceNames names(topology);
  std::vector<NodeIndex> ranks;
  std::vector<bool> taken(topology.nodes().size());
  // A range of any length soon meets a missing or a repeated device, so this bounds the work too.
  const auto take = [&](NodeIndex index) {
    const Node& node = topology.nodes()[index];
    if (!can_be_rank(node.kind)) {
      throw Error(
          fmt::format("'{}' is a {}, and a rank must be an accelerator or a CPU", node.id, to_string(node.kind)));
    }
    if (taken[index]) {
      throw Error(fmt::format("--devices names '{}' twice", node.id));
    }
    taken[index] = true;
    ranks.push_back(index);
  };
  for (const std::string_view word : words::split(list, ',')) {
    if (word.empty()) {
      continue;
    }
    if (const auto range = topology.find(word) ? std::nullopt : range_in(word)) {
      for (std::uint64_t number = range->first; number <= range->second; ++number) {
        take(names.numbered(number));
      }
    } else {
      take(names.named(word));
    }
  }
  if (ranks.empty()) {
    throw Error("--devices names no device");
  }
  return ranks;
}

std::vector<NodeIndex> first_of_each_host(const Topology& topology, std::size_t count) {
  if (count == 0) {
    throw Error("--devices-per-node must be at least 1");
  }
  const Hosts hosts(topology, topology.default_ranks());
  std::vector<NodeIndex> ranks;
  for (const Host& host : hosts.of_job()) {
    if (host.ranks.size() < count) {
      throw Error(fmt::format("--devices-per-node is {}, but {} has only {}", count,
                              host.name.empty() ? "the box" : fmt::format("host '{}'", host.name), host.ranks.size()));
    }
    std::copy_n(host.ranks.begin(), count, std::back_inserter(ranks));
  }
  std::ranges::sort(ranks);
  return ranks;
}

}  // namespace

std::vector<NodeIndex> select_ranks(const Topology& topology, const RankSelection& selection) {
  if (selection.devices && selection.devices_per_node) {
    throw Error("give --devices or --devices-per-node, not both");
  }
  if (selection.devices) {
    return listed_ranks(topology, *selection.devices);
  }
  return selection.devices_per_node ? first_of_each_host(topology, *selection.devices_per_node)
                                    : topology.default_ranks();
}

NodeIndex find_device(const Topology& topology, std::string_view id_or_ordinal) {
  return DeviceNames(topology).named(id_or_ordinal);
}

}  // namespace topoplan
