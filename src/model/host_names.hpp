// Finds a host by the name that a launcher or the host itself reports, which may differ from a file's in its domain.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "topoplan/topology.hpp"

namespace topoplan::inline model {

class HostNames {
 public:
  /// Gives a new name this number. Returns the number that the name has.
  NodeIndex add(std::string_view name, NodeIndex number);
  /// Letter case does not matter. A short name matches a fully qualified one, either way round, if only one fits.
  [[nodiscard]] std::optional<NodeIndex> find(std::string_view name) const;

 private:
  std::unordered_map<std::string, NodeIndex> by_name_;
  std::unordered_multimap<std::string, NodeIndex> by_shorter_name_;
};

}  // namespace topoplan::inline model
