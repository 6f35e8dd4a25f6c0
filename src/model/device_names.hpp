#pragma once

#include <fmt/format.h>

#include <unordered_map>

#include "base/words.hpp"
#include "topoplan/topology.hpp"

namespace topoplan::inline model {

/// Finds the devices that users name by id or by number.
class DeviceNames {
 public:
  explicit DeviceNames(const Topology& topology) : topology_(&topology), ranks_(topology.default_ranks()) {
    for (const NodeIndex rank : ranks_) {
      const std::optional<int> ordinal = topology.nodes()[rank].ordinal;
      if (!ordinal || !by_ordinal_.emplace(*ordinal, rank).second) {
        by_ordinal_.clear();
        break;
      }
    }
  }

  [[nodiscard]] NodeIndex numbered(std::uint64_t number) const {
    if (by_ordinal_.empty() && number < ranks_.size()) {
      return ranks_[number];
    }
    if (const auto found = by_ordinal_.find(number); found != by_ordinal_.end()) {
      return found->second;
    }
    throw Error(fmt::format("there is no device {} among this topology's {}", number, ranks_.size()));
  }

  [[nodiscard]] NodeIndex named(std::string_view word) const {
    if (const auto node = topology_->find(word)) {
      return *node;
    }
    if (const auto number = words::whole_number(word)) {
      return numbered(*number);
    }
    throw Error(fmt::format(
        "unknown device '{}'{}", word,
        ranks_.empty() ? ""
                       : fmt::format("; give a number or an id such as '{}'", topology_->nodes()[ranks_.front()].id)));
  }

 private:
  const Topology* topology_;
  std::vector<NodeIndex> ranks_;
  std::unordered_map<std::uint64_t, NodeIndex> by_ordinal_;
};

}  // namespace topoplan::inline model
