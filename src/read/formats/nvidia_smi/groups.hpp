#pragma once

#include <algorithm>
#include <numeric>

#include "read/formats/nvidia_smi/matrix.hpp"

namespace topoplan::read::nvidia_smi {

/// Places in Matrix::devices.
using Group = std::vector<std::size_t>;

inline Group all_devices(const Matrix& matrix) {
  Group all(matrix.devices.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

/// Parts the devices into those that chains of cells connect, keeping their order.
template <typename Joins>
std::vector<Group> connected_groups(const Matrix& matrix, Group left, const Joins& joins) {
  std::vector<Group> groups;
  while (!left.empty()) {
    Group group{left.front()};
    left.erase(left.begin());
    for (std::size_t reached = 0; reached < group.size(); ++reached) {
      const std::vector<Cell>& cells = matrix.devices[group[reached]].cells;
      const auto joined =
          std::stable_partition(left.begin(), left.end(), [&](std::size_t other) { return !joins(cells[other]); });
      group.insert(group.end(), joined, left.end());
      left.erase(joined, left.end());
    }
    std::sort(group.begin(), group.end());
    groups.push_back(std::move(group));
  }
  return groups;
}

}  // namespace topoplan::read::nvidia_smi
