#include "model/graph/rings.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <set>
#include <unordered_map>

#include "base/interruption.hpp"
#include "base/random.hpp"

namespace topoplan::inline model::inline graph {
namespace {

/// A place in the list of members.
using Member = std::uint32_t;

struct Hop {
  Member to;
  double capacity;
  int lanes_left = 0;
};

class RingSearch {
 public:
  RingSearch(const Network& network, const std::vector<Rank>& members)
      : hops_(members.size()), place_(members.size()), reversible_(network.symmetric()) {
    std::unordered_map<NodeIndex, Member> member_at;
    for (Member member = 0; member < members.size(); ++member) {
      member_at[network.ranks()[members[member]]] = member;
    }
    for (Member member = 0; member < members.size(); ++member) {
      for (const ArcIndex arc : network.out(network.ranks()[members[member]])) {
        if (const auto found = member_at.find(network.arc(arc).to); found != member_at.end()) {
          hops_[member].push_back({found->second, network.arc(arc).capacity});
          rates_.insert(network.arc(arc).capacity);
        }
      }
    }
  }

  [[nodiscard]] const std::set<double, std::greater<>>& rates() const { return rates_; }

  std::vector<Ring> most_at(double rate, std::size_t most) {
    most = std::min(most, refill(rate));
    work_left_ = std::min<std::int64_t>(4000 * static_cast<std::int64_t>(hops_.size()), 4'000'000);
    std::vector<Ring> best;
    while (best.size() < most && work_left_ > 0) {
      refill(rate);
      std::vector<Ring> rings;
      while (rings.size() < most && find_one()) {
        take(rings);
        std::reverse(path_.begin(), path_.end());
        if (reversible_ && rings.size() < most && path_.size() > 2) {
          take(rings);
        }
      }
      best = rings.size() > best.size() ? rings : best;
    }
    return best;
  }

 private:
  /// Returns how many rings the poorest member could take part in.
  std::size_t refill(double rate) {
    std::size_t poorest = absent;
    for (auto& hops : hops_) {
      std::size_t lanes = 0;
      for (Hop& hop : hops) {
        hop.lanes_left = static_cast<int>(std::min(hop.capacity / rate * (1 + 1e-9), 1e6));
        lanes += hop.lanes_left;
      }
      poorest = std::min(poorest, lanes);
      work_left_ -= static_cast<std::int64_t>(hops.size());
    }
    return poorest;
  }

  Hop* open_hop(Member from, Member to) {
    const auto hop = std::find_if(hops_[from].begin(), hops_[from].end(), [&](const Hop& h) { return h.to == to; });
    return hop != hops_[from].end() && hop->lanes_left > 0 ? &*hop : nullptr;
  }

  void take(std::vector<Ring>& rings) {
    for (std::size_t place = 0; place < path_.size(); ++place) {
      --open_hop(path_[place], path_[(place + 1) % path_.size()])->lanes_left;
    }
    rings.push_back(path_);
  }

  /// A random neighbour of the path's end, if possible one that is not yet on the path.
  Member next_member() {
    allow_interruption();
    Member chosen = absent;
    std::uint64_t best = 0;
    for (const Hop& hop : hops_[path_.back()]) {
      constexpr std::uint64_t lots = 1024;
      const std::uint64_t merit = 1 + random_.below(lots) + (place_[hop.to] == absent ? lots : 0);
      if (hop.lanes_left > 0 && merit > best) {
        best = merit;
        chosen = hop.to;
      }
    }
    work_left_ -= 1 + static_cast<std::int64_t>(hops_[path_.back()].size());
    return chosen;
  }

  bool find_one() {
    std::fill(place_.begin(), place_.end(), absent);
    path_.assign(1, static_cast<Member>(random_.below(hops_.size())));
    place_[path_.front()] = 0;
    for (std::size_t moves = 4 * hops_.size() * hops_.size(); moves > 0 && work_left_ > 0; --moves) {
      if (path_.size() == hops_.size() && open_hop(path_.back(), path_.front()) != nullptr) {
        return true;
      }
      const Member next = next_member();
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

  std::vector<std::vector<Hop>> hops_;
  std::set<double, std::greater<>> rates_;
  std::vector<Member> path_;
  std::vector<std::uint32_t> place_;  // On the path.
  bool reversible_;
  std::int64_t work_left_ = 0;
  Random random_;
};

}  // namespace

std::vector<Ring> find_rings(const Network& network, const std::vector<Rank>& members, std::size_t most) {
  RingSearch search(network, members);
  const std::vector<double> rates(search.rates().begin(), search.rates().end());
  constexpr std::size_t rates_tried = 4;
  const std::size_t tries = std::min(rates.size(), rates_tried);
  std::vector<Ring> best;
  double best_total = 0;
  for (std::size_t attempt = 0; attempt < tries; ++attempt) {
    const double rate = rates[tries == 1 ? 0 : attempt * (rates.size() - 1) / (tries - 1)];
    std::vector<Ring> rings = search.most_at(rate, most);
    if (rate * static_cast<double>(rings.size()) > best_total) {
      best_total = rate * static_cast<double>(rings.size());
      best = std::move(rings);
    }
  }
  for (Ring& ring : best) {
    std::transform(ring.begin(), ring.end(), ring.begin(), [&](Member member) { return members[member]; });
  }
  return best;
}

}  // namespace topoplan::inline model::inline graph
