#include "plan/placement/division.hpp"

#include <numeric>

#include "plan/placement/bisection.hpp"

namespace topoplan::planner::placement {
namespace {

/// Devices at consecutive places of the order.
struct Group {
  std::uint32_t first = 0;
  std::uint32_t size = 0;
};

std::uint32_t devices_in(std::span<const Group> groups) {
  return std::accumulate(groups.begin(), groups.end(), 0U, [](std::uint32_t sum, Group g) { return sum + g.size; });
}

struct Divider {
  const WidthOrder& order;
  Fill fill;
  std::uint32_t tries;
  Random& random;
  Seating seating;

  [[nodiscard]] double width_of(Group group) const {
    return order.narrowest(group.first, group.first + group.size - 1);
  }

  /// Largest and fastest first. Seams nearly as narrow count too, or measured links would peel off one device at a
  /// time.
  [[nodiscard]] std::vector<Group> parts_of(Group whole) const {
    const double narrow = 1.1 * width_of(whole);
    std::vector<Group> parts{{whole.first, 1}};
    for (std::uint32_t place = whole.first + 1; place < whole.first + whole.size; ++place) {
      if (order.narrowest(place - 1, place) <= narrow) {
        parts.push_back({place, 0});
      }
      ++parts.back().size;
    }
    std::stable_sort(parts.begin(), parts.end(),
                     [&](Group a, Group b) { return std::pair(a.size, width_of(a)) > std::pair(b.size, width_of(b)); });
    return parts;
  }

  /// Vertex v of the graph is `tasks[v]`.
  void seat(const TaskGraph& graph, const std::vector<Task>& tasks, std::span<const Group> groups) {
    constexpr std::size_t few = 8;
    if (groups.front().size == 1 && groups.size() <= few) {
      for (std::size_t vertex = 0; vertex < tasks.size(); ++vertex) {
        seating[tasks[vertex]] = order.at(groups[vertex].first);
      }
    } else if (groups.size() == 1) {
      seat(graph, tasks, parts_of(groups.front()));
    } else {
      halve(graph, tasks, groups);
    }
  }

  void halve(const TaskGraph& graph, const std::vector<Task>& tasks, std::span<const Group> groups) {
    const std::uint32_t devices = devices_in(groups);
    std::size_t middle = 0;
    std::uint32_t front = 0;
    while (2 * front < devices && middle + 1 < groups.size()) {
      front += groups[middle++].size;
    }
    if (graph.size() <= front) {
      seat(graph, tasks, groups.first(middle));
      return;
    }
    const std::uint32_t least = fill == Fill::tightly ? front : graph.size() - std::min(graph.size(), devices - front);
    const std::vector<std::uint8_t> side = bisect(graph, {least, front}, tries, random);
    for (const int half : {0, 1}) {
      std::vector<std::uint32_t> renumbered(graph.size(), absent);
      std::vector<Task> own;
      for (std::uint32_t vertex = 0; vertex < graph.size(); ++vertex) {
        if (side[vertex] == half) {
          renumbered[vertex] = static_cast<std::uint32_t>(own.size());
          own.push_back(tasks[vertex]);
        }
      }
      seat(graph.contracted(renumbered, static_cast<std::uint32_t>(own.size())), own,
           half == 0 ? groups.first(middle) : groups.subspan(middle));
    }
  }
};

}  // namespace

Seating divide(const WidthOrder& order, const TaskGraph& graph, Fill fill, std::uint32_t tries, Random& random) {
  Divider divider{order, fill, tries, random, Seating(graph.size())};
  std::vector<Task> tasks(graph.size());
  std::iota(tasks.begin(), tasks.end(), 0);
  const Group all{0, order.size()};
  divider.seat(graph, tasks, {&all, 1});
  return std::move(divider.seating);
}

}  // namespace topoplan::planner::placement
