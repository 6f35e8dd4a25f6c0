#include "model/adjacency.hpp"

#include <algorithm>

namespace topoplan::inline model {

Adjacency::Adjacency(const Topology& topology, const std::function<bool(const Link&)>& chosen, bool simple)
    : first_(topology.nodes().size() + 1) {
  const auto for_each_entry = [&](auto visit) {
    for (std::uint32_t index = 0; index < topology.links().size(); ++index) {
      if (const Link& link = topology.links()[index]; link.from != link.to && chosen(link)) {
        visit(link.from, Entry{link.to, index});
        if (simple || !link.directed) {
          visit(link.to, Entry{link.from, index});
        }
      }
    }
  };
  for_each_entry([&](NodeIndex node, Entry /*entry*/) { ++first_[node]; });
  std::partial_sum(first_.begin(), first_.end(), first_.begin());
  entries_.resize(first_.back());
  for_each_entry([&](NodeIndex node, Entry entry) { entries_[--first_[node]] = entry; });

  std::uint32_t kept = 0;
  for (std::size_t node = 0; node + 1 < first_.size(); ++node) {
    const auto begin = entries_.begin() + first_[node];
    const auto end = entries_.begin() + first_[node + 1];
    std::sort(begin, end);
    first_[node] = kept;
    for (auto entry = begin; entry != end; ++entry) {
      if (!simple || kept == first_[node] || entries_[kept - 1].to != entry->to) {
        entries_[kept++] = *entry;
      }
    }
  }
  first_.back() = kept;
}

Adjacency Adjacency::of_traffic(const Topology& topology) {
  return {topology, [](const Link& link) { return link.status == LinkStatus::active; }, false};
}

Adjacency Adjacency::of_shape(const Topology& topology, const std::function<bool(const Link&)>& chosen) {
  return {topology, chosen, true};
}

std::span<const Adjacency::Entry> Adjacency::between(NodeIndex from, NodeIndex to) const {
  const std::span<const Entry> all = at(from);
  const auto [begin, end] =
      std::equal_range(all.begin(), all.end(), Entry{to}, [](Entry a, Entry b) { return a.to < b.to; });
  return {begin, end};
}

}  // namespace topoplan::inline model
