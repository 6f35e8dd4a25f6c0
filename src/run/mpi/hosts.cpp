#include "run/mpi/hosts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/words.hpp"
#include "model/host_names.hpp"

namespace topoplan::run::mpi {
namespace {

constexpr Bandwidth assumed_memory_rate = 10_GBps;

/// The candidates on each host.
class HostIndex {
 public:
  HostIndex(const Topology& topology, const std::vector<NodeIndex>& candidates) {
    for (const NodeIndex candidate : candidates) {
      const Node& node = topology.nodes()[candidate];
      nodes_[names_.add(node.host.empty() ? node.id : node.host, candidate)].push_back(candidate);
    }
  }

  [[nodiscard]] const std::vector<NodeIndex>* find(const std::string& hostname) const {
    const std::optional<NodeIndex> first = names_.find(hostname);
    return first ? &nodes_.at(*first) : nullptr;
  }

 private:
  HostNames names_;
  std::unordered_map<NodeIndex, std::vector<NodeIndex>> nodes_;  // By the host's first candidate.
};

NodeIndex add_neighbour(Topology& topology, NodeIndex cpu, int rank) {
  const Node& node = topology.nodes()[cpu];
  const NodeIndex added =
      topology.add_node({.id = fmt::format("{}/rank{}", node.id, rank), .kind = NodeKind::cpu, .host = node.host});
  topology.add_link(
      added, cpu,
      {.kind = LinkKind::shared_memory, .bandwidth = assumed_memory_rate, .bandwidth_origin = Origin::assumed});
  return added;
}

Seating seat_in_order(std::vector<NodeIndex> candidates, std::size_t rank_count, const std::string& unknown_host) {
  if (candidates.size() < rank_count) {
    throw Error(fmt::format("there are {} ranks, but the topology has only {} devices and no host '{}'", rank_count,
                            candidates.size(), unknown_host));
  }
  std::string method = fmt::format("in order ({} of {} devices), because the topology has no host '{}'", rank_count,
                                   candidates.size(), unknown_host);
  candidates.resize(rank_count);
  return {std::move(candidates), std::move(method)};
}

std::string compress_ranks(const std::vector<int>& ranks) {
  std::string text;
  for (std::size_t first = 0; first < ranks.size();) {
    const int step = first + 1 < ranks.size() ? ranks[first + 1] - ranks[first] : 1;
    std::size_t last = first;
    while (last + 1 < ranks.size() && ranks[last + 1] - ranks[last] == step) {
      ++last;
    }
    last = step > 1 && last - first < 4 ? first : last;
    text += fmt::format("{}{}", first == 0 ? "" : ",", ranks[first]);
    if (last > first) {
      text += step == 1 ? fmt::format("-{}", ranks[last]) : fmt::format("-{}:{}", ranks[last], step);
    }
    first = last + 1;
  }
  return text;
}

/// A name, split round the last number before its domain.
struct NumberedName {
  explicit NumberedName(std::string_view name) {
    constexpr std::string_view numerals = "0123456789";
    const std::size_t end = without_domain(name).find_last_of(numerals) + 1;
    const std::size_t start = name.substr(0, end).find_last_not_of(numerals) + 1;
    prefix = name.substr(0, start);
    digits = name.substr(start, end - start);
    suffix = name.substr(end);
  }

  [[nodiscard]] std::optional<std::string> next() const {
    const auto number = words::whole_number(digits);
    return number ? std::optional(fmt::format("{}{:0{}}{}", prefix, *number + 1, digits.size(), suffix)) : std::nullopt;
  }

  std::string_view prefix;
  std::string_view digits;
  std::string_view suffix;
};

}  // namespace

std::vector<std::vector<int>> group_by_host(const std::vector<std::string>& hostnames) {
  std::vector<std::vector<int>> hosts;
  std::unordered_map<std::string_view, std::size_t> places;
  int rank = 0;
  for (const std::string& hostname : hostnames) {
    const auto [place, is_new] = places.emplace(hostname, hosts.size());
    (is_new ? hosts.emplace_back() : hosts[place->second]).push_back(rank++);
  }
  return hosts;
}

std::vector<std::string> describe_hosts(const std::vector<std::string>& hostnames) {
  constexpr std::size_t shortest_series = 4;
  const std::vector<std::vector<int>> hosts = group_by_host(hostnames);
  const auto name = [&](std::size_t host) -> const std::string& { return hostnames[hosts[host].front()]; };
  std::vector<std::string> lines;
  for (std::size_t first = 0, end = 1; first < hosts.size(); first = end++) {
    const std::vector<int>& ranks = hosts[first];
    const bool in_blocks = ranks.back() - ranks.front() + 1 == std::ssize(ranks);
    const int shift = in_blocks ? static_cast<int>(ranks.size()) : 1;
    while (end < hosts.size() && name(end) == NumberedName(name(end - 1)).next() &&
           std::equal(hosts[end].begin(), hosts[end].end(), hosts[end - 1].begin(), hosts[end - 1].end(),
                      [&](int rank, int before) { return rank == before + shift; })) {
      ++end;
    }
    if (end - first < shortest_series) {
      end = first + 1;
      lines.push_back(fmt::format("{}: rank{} {}", name(first), ranks.size() == 1 ? "" : "s", compress_ranks(ranks)));
      continue;
    }
    std::vector<int> all;
    for (std::size_t host = first; host < end; ++host) {
      all.insert(all.end(), hosts[host].begin(), hosts[host].end());
    }
    std::sort(all.begin(), all.end());
    const NumberedName from(name(first));
    const std::string_view dealt = in_blocks ? " in blocks" : " in turn";
    lines.push_back(fmt::format("{}[{}-{}]{}: ranks {}, {} each{}", from.prefix, from.digits,
                                NumberedName(name(end - 1)).digits, from.suffix, compress_ranks(all), ranks.size(),
                                ranks.size() == 1 ? "" : dealt));
  }
  return lines;
}

Seating seat_ranks(Topology& topology, const std::vector<NodeIndex>& candidates,
                   const std::vector<std::string>& hostnames) {
  const HostIndex index(topology, candidates);
  const std::vector<std::vector<int>> hosts = group_by_host(hostnames);
  std::unordered_set<const std::vector<NodeIndex>*> taken;
  for (const std::vector<int>& ranks : hosts) {
    const std::vector<NodeIndex>* nodes = index.find(hostnames[ranks.front()]);
    if (nodes == nullptr || !taken.insert(nodes).second) {
      return seat_in_order(candidates, hostnames.size(), hostnames[ranks.front()]);
    }
  }
  Seating seating{std::vector<NodeIndex>(hostnames.size()), "by host name"};
  for (const std::vector<int>& ranks : hosts) {
    const std::vector<NodeIndex>& nodes = *index.find(hostnames[ranks.front()]);
    for (std::size_t place = 0; place < ranks.size(); ++place) {
      NodeIndex node = nodes[place % nodes.size()];
      if (place >= nodes.size()) {
        if (topology.nodes()[node].kind != NodeKind::cpu) {
          throw Error(fmt::format("'{}' runs {} ranks, but has only {} devices in the topology",
                                  hostnames[ranks.front()], ranks.size(), nodes.size()));
        }
        node = add_neighbour(topology, node, ranks[place]);
        seating.method =
            "by host name; ranks that share a CPU are assumed to copy at " + to_string(assumed_memory_rate);
      }
      seating.nodes[ranks[place]] = node;
    }
  }
  return seating;
}

}  // namespace topoplan::run::mpi
