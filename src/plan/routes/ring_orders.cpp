#include "plan/routes/ring_orders.hpp"

#include <algorithm>

namespace topoplan::planner::routing {
namespace {

/// Takes the places of `walk` in each box, backwards in every second one, so that it enters where it left.
Ring back_and_forth(const Nesting& nesting, const std::vector<std::size_t>& walk) {
  const std::size_t box = walk.size();
  Ring order;
  for (std::size_t place = 0; place < nesting.order.size(); ++place) {
    const std::size_t step = place % box;
    order.push_back(nesting.order[place - step + walk[place / box % 2 == 0 ? step : box - 1 - step]]);
  }
  return order;
}

}  // namespace

std::vector<Ring> orders_by_rail(const Nesting& nesting, std::size_t box, std::size_t stride) {
  std::vector<Ring> orders;
  for (std::size_t first = 0; first < box; first += stride) {
    Ring& order = orders.emplace_back();
    for (std::size_t place = 0; place < nesting.order.size(); ++place) {
      const std::size_t entry = first + box - place / box % box;
      order.push_back(nesting.order[place - place % box + (entry + place) % box]);
    }
  }
  return orders;
}

std::vector<Ring> orders_by_zigzag(const Nesting& nesting, std::size_t box) {
  std::vector<Ring> orders;
  std::vector<std::size_t> walk(box);
  for (std::size_t first = 0; first < box; ++first) {
    for (std::size_t step = 0; step < box; ++step) {
      walk[step] = (first + (step % 2 == 1 ? step / 2 + 1 : box - step / 2)) % box;
    }
    orders.push_back(back_and_forth(nesting, walk));
  }
  return orders;
}

std::vector<Ring> orders_by_inner_rings(const Network& network, const Nesting& nesting, std::size_t box) {
  const std::vector<Rank> members(nesting.order.begin(), nesting.order.begin() + static_cast<std::ptrdiff_t>(box));
  std::vector<int> starts(box);
  std::vector<int> ends(box);
  std::vector<Ring> orders;
  for (const Ring& inner : find_rings(network, members, box)) {
    std::vector<std::size_t> walk(box);
    std::transform(inner.begin(), inner.end(), walk.begin(),
                   [&](Rank rank) { return std::find(members.begin(), members.end(), rank) - members.begin(); });
    std::vector<std::size_t> best = walk;
    for (std::size_t turn = 1; turn < box; ++turn) {
      std::rotate(walk.begin(), walk.begin() + 1, walk.end());
      if (starts[walk.front()] + ends[walk.back()] < starts[best.front()] + ends[best.back()]) {
        best = walk;
      }
    }
    ++starts[best.front()];
    ++ends[best.back()];
    orders.push_back(back_and_forth(nesting, best));
  }
  return orders;
}

}  // namespace topoplan::planner::routing
