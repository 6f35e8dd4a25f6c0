#include "write/picture/folding.hpp"

#include <algorithm>
#include <unordered_map>

#include "model/structure/hosts.hpp"
#include "write/picture/labels.hpp"

namespace topoplan::write::picture {
namespace {

constexpr std::size_t most_common_groups = 3;

/// Keeps the largest groups, and mixes the rest.
void mix_the_rare(std::vector<HostGroup>& groups) {
  if (groups.size() <= most_common_groups + 1) {
    return;
  }
  std::ranges::stable_sort(groups, std::greater(), [](const HostGroup& group) { return group.hosts.size(); });
  HostGroup rest{.hosts = {}, .mixed = true};
  for (; groups.size() > most_common_groups; groups.pop_back()) {
    rest.hosts.insert(rest.hosts.end(), groups.back().hosts.begin(), groups.back().hosts.end());
  }
  groups.push_back(std::move(rest));
}

}  // namespace

Folder::Folder(const Subject& subject, bool without_direct)
    : subject_(subject), without_direct_(without_direct), around_(subject.nodes.size()) {
  find_hosts();
  for (std::size_t link = 0; link < subject.links.size(); ++link) {
    note_end(link, subject.links[link].from, subject.links[link].to);
    note_end(link, subject.links[link].to, subject.links[link].from);
  }
  for (Host& host : hosts_) {
    for (const NodeIndex node : host.nodes) {
      host.parts += key_of(node, NodeLikeness::links);
      host.wiring += fingerprint(around_[node].place, subject.looks[node]);
    }
  }
}

void Folder::find_hosts() {
  const std::vector<Node>& nodes = subject_.nodes;
  host_of_.assign(nodes.size(), no_host);
  const Hosts hosts(subject_.topology);
  for (const auto& host : hosts.all()) {
    if (!host.name.empty()) {
      std::ranges::for_each(host.nodes, [&](NodeIndex node) { host_of_[node] = hosts_.size(); });
      hosts_.push_back({host.name, host.nodes});
    }
  }
  // Hosts are compared node by node, in an order that does not depend on the file's.
  for (Host& host : hosts_) {
    std::ranges::sort(host.nodes, [&](NodeIndex a, NodeIndex b) {
      const auto key = [&](NodeIndex node) {
        return std::tuple(nodes[node].kind, subject_.rows[node], nodes[node].ordinal);
      };
      return key(a) != key(b) ? key(a) < key(b) : comes_before(nodes[a].id, nodes[b].id);
    });
    for (std::size_t place = 0; place < host.nodes.size(); ++place) {
      around_[host.nodes[place]].place = place;
    }
  }
}

Fingerprint Folder::end_of(std::size_t link, NodeIndex near) const {
  return fingerprint(subject_.sorts.number_of(link),
                     subject_.links[link].directed && subject_.links[link].from == near);
}

void Folder::note_end(std::size_t link, NodeIndex near, NodeIndex far) {
  const bool inside = host_of_[near] != no_host && host_of_[near] == host_of_[far];
  const Fingerprint end = fingerprint(end_of(link, near), inside, subject_.nodes[far].kind, subject_.rows[far]);
  const Fingerprint wire = fingerprint(end, inside ? around_[far].place : 0);
  Surroundings& around = around_[near];
  if (is_drawn(subject_.links[link])) {
    around.neighbours += wire;
    around.links += end;
    around.rates |= Fingerprint{1} << subject_.sorts.number_of(link) % 64U;
  }
  if (host_of_[near] != no_host) {
    Host& host = hosts_[host_of_[near]];
    host.parts += end;
    host.wiring += fingerprint(around.place, wire);
    host.cabling += inside || !is_drawn(subject_.links[link]) ? 0 : fingerprint(around.place, far);
  }
}

Fingerprint Folder::key_of(NodeIndex node, NodeLikeness likeness) const {
  const Fingerprint kind =
      fingerprint(subject_.nodes[node].kind, subject_.rows[node], static_cast<bool>(subject_.pale[node]));
  switch (likeness) {
    case NodeLikeness::never:
      return host_of_[node] == no_host ? node : around_[node].place;
    case NodeLikeness::twins:
      return fingerprint(subject_.looks[node], around_[node].neighbours);
    case NodeLikeness::links:
      return fingerprint(subject_.looks[node], around_[node].links);
    case NodeLikeness::rates:
      return fingerprint(kind, around_[node].rates);
    default:
      return kind;
  }
}

void Folder::group_hosts(HostLikeness likeness, Folding& folding) const {
  std::unordered_map<Fingerprint, std::size_t> numbers;
  for (std::size_t number = 0; number < hosts_.size(); ++number) {
    const Host& host = hosts_[number];
    const std::array<Fingerprint, 5> keys{number, fingerprint(host.wiring, host.cabling), host.wiring, host.parts,
                                          host.parts};
    const std::size_t group =
        numbers.try_emplace(keys.at(static_cast<std::size_t>(likeness)), numbers.size()).first->second;
    folding.groups.resize(numbers.size());
    folding.groups[group].hosts.push_back(number);
  }
  if (likeness == HostLikeness::common) {
    mix_the_rare(folding.groups);
  }
  folding.group_of.resize(hosts_.size());
  for (std::size_t group = 0; group < folding.groups.size(); ++group) {
    for (const std::size_t host : folding.groups[group].hosts) {
      folding.group_of[host] = group;
    }
  }
}

std::optional<Folding> Folder::fold(const Likeness& likeness, std::size_t most_parts) const {
  Folding folding;
  group_hosts(likeness.hosts, folding);
  if (folding.groups.size() > most_parts) {
    return std::nullopt;
  }
  std::vector<Fingerprint> keys;
  for (NodeIndex node = 0; node < host_of_.size(); ++node) {
    const std::size_t host = host_of_[node];
    keys.push_back(host == no_host ? fingerprint(no_host, key_of(node, likeness.outside))
                                   : fingerprint(folding.group_of[host], key_of(node, likeness.inside)));
  }
  // To a switch, the nodes of hosts that are drawn as one are the same neighbour.
  for (std::size_t link = 0; likeness.outside == NodeLikeness::twins && link < subject_.links.size(); ++link) {
    const Link& ends = subject_.links[link];
    for (const auto& [near, far] : {std::pair(ends.from, ends.to), std::pair(ends.to, ends.from)}) {
      if (host_of_[near] == no_host && is_drawn(ends)) {
        keys[near] += fingerprint(end_of(link, near), host_of_[far] == no_host ? far : keys[far]);
      }
    }
  }
  std::unordered_map<Fingerprint, std::size_t> numbers;
  for (const Fingerprint key : keys) {
    folding.part_of.push_back(numbers.try_emplace(key, numbers.size()).first->second);
    if (numbers.size() > most_parts) {
      return std::nullopt;
    }
  }
  folding.parts = numbers.size();
  return folding;
}

}  // namespace topoplan::write::picture
