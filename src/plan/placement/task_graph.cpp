#include "plan/placement/task_graph.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "model/graph/network.hpp"

namespace topoplan::planner::placement {

void merge_flows(std::vector<Flow>& flows) {
  const auto ends = [](const Flow& flow) { return std::uint64_t{flow.from} << 32U | flow.to; };
  std::stable_sort(flows.begin(), flows.end(), [&](const Flow& a, const Flow& b) { return ends(a) < ends(b); });
  std::size_t kept = 0;
  for (const Flow& flow : flows) {
    if (kept > 0 && ends(flows[kept - 1]) == ends(flow)) {
      flows[kept - 1].bytes += flow.bytes;
    } else {
      flows[kept++] = flow;
    }
  }
  flows.resize(kept);
}

TaskGraph::TaskGraph(std::uint32_t tasks, std::span<const Flow> flows)
    : weights_(tasks, 1), first_(tasks + 1), edges_(2 * flows.size()) {
  for (const Flow& flow : flows) {
    ++first_[flow.from + 1];
    ++first_[flow.to + 1];
  }
  std::partial_sum(first_.begin(), first_.end(), first_.begin());
  std::vector<std::size_t> next = first_;
  for (const Flow& flow : flows) {
    edges_[next[flow.from]++] = {flow.to, flow.bytes};
    edges_[next[flow.to]++] = {flow.from, flow.bytes};
  }
  // Contracting nothing still merges the two directions of a pair.
  std::vector<std::uint32_t> same(tasks);
  std::iota(same.begin(), same.end(), 0);
  *this = contracted(same, tasks);
}

TaskGraph TaskGraph::contracted(std::span<const std::uint32_t> group, std::uint32_t groups) const {
  std::vector<std::uint32_t> first_member(groups, absent);
  std::vector<std::uint32_t> next_member(size());
  for (std::uint32_t vertex = size(); vertex-- > 0;) {
    if (group[vertex] < groups) {
      next_member[vertex] = std::exchange(first_member[group[vertex]], vertex);
    }
  }
  TaskGraph result;
  result.weights_.resize(groups);
  result.first_.reserve(groups + 1);
  result.edges_.reserve(edges_.size());
  std::vector<std::size_t> end_of_edge_to(groups);
  for (std::uint32_t own = 0; own < groups; ++own) {
    for (std::uint32_t member = first_member[own]; member != absent; member = next_member[member]) {
      result.weights_[own] += weights_[member];
      for (const Edge& edge : edges(member)) {
        const std::uint32_t other = group[edge.to];
        if (other >= groups || other == own) {
          continue;
        }
        if (end_of_edge_to[other] <= result.first_[own]) {
          result.edges_.push_back({other, 0});
          end_of_edge_to[other] = result.edges_.size();
        }
        result.edges_[end_of_edge_to[other] - 1].bytes += edge.bytes;
      }
    }
    result.first_.push_back(result.edges_.size());
  }
  return result;
}

}  // namespace topoplan::planner::placement
