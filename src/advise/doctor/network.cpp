// The job's hosts on the network: whether all are cabled and connected, and whether their order suits the switches.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <set>

#include "advise/doctor/checks.hpp"
#include "advise/doctor/prose.hpp"
#include "base/disjoint_sets.hpp"
#include "base/shell.hpp"
#include "model/adjacency.hpp"

namespace topoplan::advise::diagnosis {
namespace {

void check_connected(const Anatomy& anatomy, Findings& findings) {
  DisjointSets groups(anatomy.topology().nodes().size());
  for (const Link& link : anatomy.topology().links()) {
    if (link.status == LinkStatus::active) {
      groups.join(link.from, link.to);
    }
  }
  std::map<NodeIndex, std::size_t> sizes;
  NodeIndex largest = groups.of(anatomy.ranks().front());
  for (const NodeIndex rank : anatomy.ranks()) {
    const std::size_t size = ++sizes[groups.of(rank)];
    largest = size > sizes[largest] ? groups.of(rank) : largest;
  }
  Nodes apart = anatomy.ranks();
  std::erase_if(apart, [&](NodeIndex rank) { return groups.of(rank) == largest; });
  if (!apart.empty()) {
    findings.push_back({.check = "unreachable",
                        .message = fmt::format("no link leads from the other ranks to {}", anatomy.ids(apart)),
                        .evidence = fmt::format("the working links leave the ranks in {} parts", sizes.size()),
                        .cost = "no collective can span the parts over these links",
                        .fix = "choose the ranks of one part with --hosts or --devices, or add the links between them",
                        .nodes = apart});
  }
}

/// A fabric's listing leaves out a port that is down, so its host merely has one fewer than the others.
void check_cabled(const Anatomy& anatomy, Findings& findings) {
  using Names = std::set<std::string_view>;
  std::vector<Names> cabled;
  std::map<Names, std::size_t> tally;
  for (const Host& host : anatomy.hosts()) {
    Names& names = cabled.emplace_back();
    for (const NodeIndex nic : host.nics) {
      const auto& links = anatomy.seat(nic).links;
      if (std::any_of(links.begin(), links.end(), [](const Link* link) { return link->kind == LinkKind::network; }) &&
          !anatomy.is_idle_nic(nic)) {
        names.insert(anatomy.local_id(nic));
      }
    }
    ++tally[names];
  }
  const auto usual = std::max_element(tally.begin(), tally.end(), [](const auto& a, const auto& b) {
    return std::pair(a.second, a.first.size()) < std::pair(b.second, b.first.size());
  });
  for (std::size_t place = 0; place < cabled.size(); ++place) {
    const Names& names = cabled[place];
    const Names& all = usual->first;
    // A host with under half as many is of another sort, such as a storage server, and so are many hosts alike.
    // More than two that lack the same NIC may have been cabled so.
    if (names.size() >= all.size() || 2 * names.size() < all.size() || 4 * (tally[names] - 1) > usual->second ||
        !std::includes(all.begin(), all.end(), names.begin(), names.end())) {
      continue;
    }
    std::vector<std::string> missing;
    for (const std::string_view name : all) {
      if (!names.contains(name)) {
        missing.push_back(fmt::format("{}/{}", anatomy.hosts()[place].name, name));
      }
    }
    findings.push_back(
        {.severity = 2 * names.size() > all.size() && tally[names] <= 2 ? Severity::fault : Severity::warning,
         .check = "missing-nic",
         .message = fmt::format("the network has no working cable to {}", first_few(missing, ", ")),
         .evidence = fmt::format("its host has {} cabled, against {} on {}", counted(names.size(), "NIC"), all.size(),
                                 counted(usual->second, "other host")),
         .cost = fmt::format("the host has {} of their network rate, and a job that includes it waits for it",
                             percent(static_cast<double>(names.size()) / static_cast<double>(all.size()))),
         .fix = repair_of(LinkKind::network),
         .nodes = anatomy.hosts()[place].nics});
  }
}

/// For each host, the number of its group. Groups are numbered in the order of their first hosts.
using Partition = std::vector<std::size_t>;

/// The hosts by scale-up domain, then by leaf switch, then by each tier above. A host is given by one of its nodes.
std::vector<Partition> partitions_of(const Anatomy& anatomy, const Nodes& hosts) {
  constexpr std::size_t most_tiers = 8;
  const std::size_t size = anatomy.topology().nodes().size();
  DisjointSets groups(size);
  std::vector<Partition> partitions;
  const auto record = [&] {
    std::map<NodeIndex, std::size_t> numbers;
    Partition& partition = partitions.emplace_back();
    for (const NodeIndex host : hosts) {
      partition.push_back(numbers.emplace(groups.of(host), numbers.size()).first->second);
    }
  };
  for (const Link& link : anatomy.topology().links()) {
    if (link.kind != LinkKind::network && link.status == LinkStatus::active) {
      groups.join(link.from, link.to);
    }
  }
  record();
  std::vector<bool> reached(size);
  Nodes tier;
  for (NodeIndex node = 0; node < size; ++node) {
    if (anatomy.node(node).kind != NodeKind::switch_) {
      reached[node] = true;
      tier.push_back(node);
    }
  }
  while (!tier.empty() && partitions.size() <= most_tiers) {
    Nodes next;
    for (const NodeIndex node : tier) {
      for (const Link* link : anatomy.seat(node).links) {
        const NodeIndex upper = far_end(*link, node);
        if (link->kind == LinkKind::network && link->status == LinkStatus::active) {
          groups.join(node, upper);
          if (!reached[upper]) {
            reached[upper] = true;
            next.push_back(upper);
          }
        }
      }
    }
    record();
    tier = std::move(next);
  }
  return partitions;
}

/// How many hops of a ring through the hosts leave a group.
std::size_t crossings(const Partition& partition, const std::vector<std::size_t>& order) {
  std::size_t count = 0;
  for (std::size_t place = 0; place < order.size(); ++place) {
    count += partition[order[place]] != partition[order[(place + 1) % order.size()]] ? 1 : 0;
  }
  return count;
}

void check_host_order(const Anatomy& anatomy, Findings& findings) {
  Nodes hosts;
  std::set<std::string_view> seen;
  for (const NodeIndex rank : anatomy.ranks()) {
    if (seen.insert(anatomy.node(rank).host).second) {
      hosts.push_back(rank);
    }
  }
  const std::vector<Partition> partitions = partitions_of(anatomy, hosts);
  std::vector<std::size_t> given(hosts.size());
  std::iota(given.begin(), given.end(), 0);
  std::vector<std::size_t> best = given;
  for (const Partition& partition : partitions) {
    std::stable_sort(best.begin(), best.end(), [&](auto a, auto b) { return partition[a] < partition[b]; });
  }
  const auto worst = std::find_if(partitions.begin(), partitions.end(), [&](const Partition& partition) {
    return crossings(partition, given) > crossings(partition, best);
  });
  if (worst == partitions.end()) {
    return;
  }
  std::vector<std::string_view> names(best.size());
  std::transform(best.begin(), best.end(), names.begin(),
                 [&](std::size_t place) -> std::string_view { return anatomy.node(hosts[place]).host; });
  const std::size_t now = crossings(*worst, given);
  const std::size_t fewest = crossings(*worst, best);
  const bool of_domains = worst == partitions.begin();
  findings.push_back(
      {.check = "host-order",
       .message = fmt::format("the order of the hosts {} more often than it must",
                              of_domains ? "leaves the scale-up domain" : "crosses the spine"),
       .evidence = fmt::format("NCCL's rings follow the ranks: {} of the {} hops cross, where {} would do", now,
                               hosts.size(), fewest),
       .cost = fmt::format("a ring puts {:.1f} times as much on the links between {}",
                           static_cast<double>(now) / static_cast<double>(fewest), of_domains ? "domains" : "switches"),
       .fix = fmt::format("--hosts {}; give mpirun that order, or srun in SLURM_HOSTFILE with --distribution=arbitrary",
                          shell_quoted(fmt::to_string(fmt::join(names, ",")))),
       .nodes = hosts});
}

}  // namespace

void check_network(const Anatomy& anatomy, Findings& findings) {
  if (anatomy.ranks().size() > 1) {
    check_connected(anatomy, findings);
  }
  if (anatomy.hosts().size() > 1) {
    check_cabled(anatomy, findings);
  }
  if (anatomy.job_spans_hosts()) {
    check_host_order(anatomy, findings);
  }
}

}  // namespace topoplan::advise::diagnosis
