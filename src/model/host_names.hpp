// The one rule for whether a name that a user, a launcher or a log gives is that of a host in a file.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "topoplan/topology.hpp"

namespace topoplan::inline model {

/// Up to the first dot. An IP address stays whole.
std::string_view without_domain(std::string_view host);

class HostNames {
 public:
  /// Gives a new name this number. Returns the number that the name has.
  NodeIndex add(std::string_view name, NodeIndex number);
  /// The hosts that fit best: by the very name, or else in other letter case, or else with less or more of a domain, or
  /// else in another domain, if no host here is in the name's own. It stops at two.
  [[nodiscard]] std::vector<NodeIndex> matches(std::string_view name) const;
  /// Nothing unless just one fits best.
  [[nodiscard]] std::optional<NodeIndex> find(std::string_view name) const;

 private:
  std::unordered_map<std::string, NodeIndex> by_name_;
  std::multimap<std::string, NodeIndex> by_small_name_;  // With a dot at the end, so that a prefix is whole labels.
  std::unordered_set<std::string> domains_;
};

}  // namespace topoplan::inline model
