#pragma once

#include <cstdint>
#include <random>
#include <vector>

namespace topoplan::test {

/// A random order of the nodes, each of which comes later than those in its `after`.
template <typename Node>
std::vector<std::uint32_t> shuffled_order(const std::vector<Node>& nodes, std::mt19937& random) {
  std::vector<std::vector<std::uint32_t>> followers(nodes.size());
  std::vector<std::size_t> obstacles;
  std::vector<std::uint32_t> ready;
  for (std::uint32_t node = 0; node < nodes.size(); ++node) {
    for (const std::uint32_t earlier : nodes[node].after) {
      followers.at(earlier).push_back(node);
    }
    obstacles.push_back(nodes[node].after.size());
    if (obstacles.back() == 0) {
      ready.push_back(node);
    }
  }
  // Favouring the newest lets one chain run far ahead of the rest, which an even draw seldom does.
  const bool favours_newest = random() % 2 == 0;
  std::vector<std::uint32_t> order;
  while (!ready.empty()) {
    if (!favours_newest || random() % 8 == 0) {
      std::swap(ready.back(), ready[random() % ready.size()]);
    }
    order.push_back(ready.back());
    ready.pop_back();
    for (const std::uint32_t follower : followers[order.back()]) {
      if (--obstacles[follower] == 0) {
        ready.push_back(follower);
      }
    }
  }
  return order;
}

}  // namespace topoplan::test
