#include "model/host_names.hpp"

#include <vector>

#include "base/words.hpp"

namespace topoplan::inline model {
namespace {

/// "n1.example.org" gives "n1" and "n1.example".
std::vector<std::string> shorter_names(const std::string& name) {
  constexpr std::size_t longest_dns_name = 253;
  std::vector<std::string> names;
  for (std::size_t dot = name.find('.'); dot <= longest_dns_name; dot = name.find('.', dot + 1)) {
    names.push_back(name.substr(0, dot));
  }
  return names;
}

}  // namespace

NodeIndex HostNames::add(std::string_view name, NodeIndex number) {
  const auto [entry, is_new] = by_name_.emplace(words::lower(name), number);
  if (is_new) {
    for (std::string& shorter : shorter_names(entry->first)) {
      by_shorter_name_.emplace(std::move(shorter), number);
    }
  }
  return entry->second;
}

std::optional<NodeIndex> HostNames::find(std::string_view name) const {
  const std::string wanted = words::lower(name);
  if (const auto exact = by_name_.find(wanted); exact != by_name_.end()) {
    return exact->second;
  }
  std::vector<NodeIndex> fitting;
  for (auto [longer, end] = by_shorter_name_.equal_range(wanted); longer != end; ++longer) {
    fitting.push_back(longer->second);
  }
  for (const std::string& shorter : shorter_names(wanted)) {
    if (const auto known = by_name_.find(shorter); known != by_name_.end()) {
      fitting.push_back(known->second);
    }
  }
  return fitting.size() == 1 ? std::optional(fitting.front()) : std::nullopt;
}

}  // namespace topoplan::inline model
