#include "model/paths/width_order.hpp"

#include <tuple>

#include "base/disjoint_sets.hpp"
#include "model/adjacency.hpp"

namespace topoplan::inline model::inline paths {
namespace {

/// Each link once: widest first and, among equal ones, from the ranks outwards, which keeps neighbours together.
std::vector<Arc> links_by_width(const Network& network, WidthOrder::Direction direction) {
  std::vector<Arc> links;
  for (ArcIndex index = 0; index < network.arcs().size(); ++index) {
    if (const ArcIndex twin = network.twin(index); index < twin) {
      Arc link = network.arc(index);
      const double back = twin == absent ? 0 : network.arc(twin).capacity;
      link.capacity =
          direction == WidthOrder::Direction::wider ? std::max(link.capacity, back) : std::min(link.capacity, back);
      links.push_back(link);
    }
  }
  const auto key = [&](const Arc& link) {
    return std::tuple(-link.capacity, network.levels()[link.from] + network.levels()[link.to], link.from, link.to);
  };
  std::sort(links.begin(), links.end(), [&](const Arc& a, const Arc& b) { return key(a) < key(b); });
  return links;
}

}  // namespace

WidthOrder::WidthOrder(const Network& network, Direction direction) : place_(network.rank_count()), seams_(1) {
  struct Run {
    Rank first = absent;
    Rank last = absent;
  };
  std::vector<Run> runs(network.node_count());
  for (Rank rank = 0; rank < network.rank_count(); ++rank) {
    runs[network.ranks()[rank]] = {rank, rank};
  }
  std::vector<Rank> next(network.rank_count(), absent);
  std::vector<double> seam_after(network.rank_count());
  DisjointSets groups(network.node_count());
  for (const Arc& link : links_by_width(network, direction)) {
    if (groups.of(link.from) == groups.of(link.to)) {
      continue;
    }
    Run front = runs[groups.of(link.from)];
    Run back = runs[groups.of(link.to)];
    if (back.first < front.first) {
      std::swap(front, back);
    }
    if (back.first != absent) {
      next[front.last] = back.first;
      seam_after[front.last] = link.capacity;
      front.last = back.last;
    }
    groups.join(link.from, link.to);
    runs[groups.of(link.to)] = front;
  }
  for (Rank rank = 0; rank != absent; rank = next[rank]) {
    place_[rank] = size();
    order_.push_back(rank);
    seams_[0].push_back(seam_after[rank]);
  }
  for (std::size_t span = 1; 2 * span < size(); span *= 2) {
    std::vector<double> level(size() - 2 * span);
    for (std::size_t place = 0; place < level.size(); ++place) {
      level[place] = std::min(seams_.back()[place], seams_.back()[place + span]);
    }
    seams_.push_back(std::move(level));
  }
}

}  // namespace topoplan::inline model::inline paths
