#include "model/graph/rings.hpp"

#include <algorithm>
#include <functional>
#include <set>
#include <unordered_map>

#include "base/interruption.hpp"
#include "base/random.hpp"
#include "model/graph/ring_backtracking.hpp"

namespace topoplan::inline model::inline graph {
namespace {

/// How many rings over direct links the poorest rank could take part in.
std::size_t direct_lanes(const Network& network, const Lanes& lanes) {
  std::size_t poorest = absent;
  for (const NodeIndex node : network.ranks()) {
    std::size_t own = 0;
    for (const ArcIndex arc : network.out(node)) {
      own += network.is_rank(network.arc(arc).to) ? lanes[arc] : 0;
    }
    poorest = std::min(poorest, own);
  }
  return poorest;
}

class Rotations {
 public:
  Rotations(const Network& network, const Lanes& lanes)
      : network_(network), all_lanes_(lanes), place_(network.rank_count()), reversible_(network.symmetric()) {
    for (ArcIndex arc = 0; reversible_ && arc < lanes.size(); ++arc) {
      reversible_ = lanes[arc] == lanes[network.twin(arc)];
    }
  }

  std::vector<LaidRing> run(std::size_t most) {
    work_left_ = std::min<std::int64_t>(4000 * std::int64_t{network_.rank_count()}, 4'000'000);
    std::vector<LaidRing> best;
    while (best.size() < most && work_left_ > 0) {
      lanes_ = all_lanes_;
      work_left_ -= std::ssize(lanes_);
      std::vector<LaidRing> rings;
      while (rings.size() < most && find_one()) {
        rings.push_back(take());
        std::ranges::reverse(path_);
        if (reversible_ && rings.size() < most && path_.size() > 2) {
          rings.push_back(take());
        }
      }
      best = rings.size() > best.size() ? rings : best;
    }
    return best;
  }

 private:
  [[nodiscard]] ArcIndex hop(Rank from, Rank to) const {
    return network_.find(network_.ranks()[from], network_.ranks()[to]);
  }

  LaidRing take() {
    LaidRing ring{path_, {}};
    for (std::size_t place = 0; place < path_.size(); ++place) {
      --lanes_[ring.arcs.emplace_back(hop(path_[place], path_[(place + 1) % path_.size()]))];
    }
    return ring;
  }

  /// A random neighbour of the path's end, if possible one that is not yet on the path.
  Rank next_rank() {
    allow_interruption();
    Rank chosen = absent;
    std::uint64_t best = 0;
    const auto arcs = network_.out(network_.ranks()[path_.back()]);
    for (const ArcIndex arc : arcs) {
      if (const Rank next = network_.rank_of(network_.arc(arc).to); next != absent) {
        constexpr std::uint64_t lots = 1024;
        const std::uint64_t merit = 1 + random_.below(lots) + (place_[next] == absent ? lots : 0);
        if (lanes_[arc] > 0 && merit > best) {
          best = merit;
          chosen = next;
        }
      }
    }
    work_left_ -= 1 + std::ssize(arcs);
    return chosen;
  }

  bool find_one() {
    std::ranges::fill(place_, absent);
    path_.assign(1, static_cast<Rank>(random_.below(place_.size())));
    place_[path_.front()] = 0;
    for (std::size_t moves = 4 * place_.size() * place_.size(); moves > 0 && work_left_ > 0; --moves) {
      const ArcIndex closing = path_.size() == place_.size() ? hop(path_.back(), path_.front()) : absent;
      if (closing != absent && lanes_[closing] > 0) {
        return true;
      }
      const Rank next = next_rank();
      if (next == absent || (place_[next] != absent && !reversible_)) {
        return false;
      }
      if (place_[next] == absent) {
        place_[next] = static_cast<std::uint32_t>(path_.size());
        path_.push_back(next);
        continue;
      }
      const std::uint32_t tail = place_[next] + 1;
      std::reverse(path_.begin() + tail, path_.end());
      for (std::uint32_t place = tail; place < path_.size(); ++place) {
        place_[path_[place]] = place;
      }
      work_left_ -= static_cast<std::int64_t>(path_.size() - tail) / 8;
    }
    return false;
  }

  const Network& network_;
  const Lanes& all_lanes_;
  Lanes lanes_;
  Ring path_;
  std::vector<std::uint32_t> place_;  // On the path.
  bool reversible_;
  std::int64_t work_left_ = 0;
  Random random_;
};

/// The members, as its ranks, and the links between them.
Network direct_part(const Network& network, const std::vector<Rank>& members) {
  std::vector<NodeIndex> nodes;
  std::unordered_map<NodeIndex, NodeIndex> places;
  for (const Rank member : members) {
    places.emplace(network.ranks()[member], nodes.size());
    nodes.push_back(network.ranks()[member]);
  }
  std::vector<Arc> arcs;
  for (NodeIndex from = 0; from < nodes.size(); ++from) {
    for (const ArcIndex arc : network.out(nodes[from])) {
      if (const auto to = places.find(network.arc(arc).to); to != places.end()) {
        arcs.push_back({from, to->second, network.arc(arc).capacity});
      }
    }
  }
  return network.part(nodes, std::move(arcs));
}

}  // namespace

Lanes lanes_at(const std::vector<double>& capacities, double rate) {
  constexpr double rounding = 1 + 1e-12;
  constexpr double plenty = 1e9;
  Lanes lanes(capacities.size());
  std::transform(capacities.begin(), capacities.end(), lanes.begin(), [&](double capacity) {
    return static_cast<std::uint32_t>(std::min(capacity / rate * rounding, plenty));
  });
  return lanes;
}

FoundRings search_rings(const Network& network, const Lanes& lanes, const RingRequest& request) {
  FoundRings best{Rotations(network, lanes).run(std::min(request.wanted, direct_lanes(network, lanes)))};
  if (best.rings.size() < request.wanted) {
    FoundRings found = backtrack_rings(network, lanes, request);
    return found.rings.size() > best.rings.size() ? found : FoundRings{best.rings, found.exhausted};
  }
  return best;
}

std::vector<Ring> find_rings(const Network& network, const std::vector<Rank>& members, std::size_t most) {
  const Network part = direct_part(network, members);
  std::vector<double> capacities(part.arcs().size());
  std::ranges::transform(part.arcs(), capacities.begin(), &Arc::capacity);
  const std::set<double, std::greater<>> distinct(capacities.begin(), capacities.end());
  const std::vector<double> rates(distinct.begin(), distinct.end());
  constexpr std::size_t rates_tried = 4;
  const std::size_t tries = std::min(rates.size(), rates_tried);
  std::vector<LaidRing> best;
  double best_total = 0;
  for (std::size_t attempt = 0; attempt < tries; ++attempt) {
    const double rate = rates[tries == 1 ? 0 : attempt * (rates.size() - 1) / (tries - 1)];
    const Lanes lanes = lanes_at(capacities, rate);
    const std::size_t wanted = std::min(most, direct_lanes(part, lanes));
    FoundRings found =
        rate * static_cast<double>(wanted) > best_total ? search_rings(part, lanes, {wanted}) : FoundRings();
    if (const double total = rate * static_cast<double>(found.rings.size()); total > best_total) {
      best_total = total;
      best = std::move(found.rings);
    }
  }
  std::vector<Ring> rings;
  for (const LaidRing& ring : best) {
    std::ranges::transform(ring.order, std::back_inserter(rings.emplace_back()),
                           [&](Rank rank) { return members[rank]; });
  }
  return rings;
}

}  // namespace topoplan::inline model::inline graph
