#include "model/host_names.hpp"

#include "base/words.hpp"

namespace topoplan::inline model {
namespace {

std::string domain_of(std::string_view host) { return words::lower(host.substr(without_domain(host).size())); }

}  // namespace

std::string_view without_domain(std::string_view host) {
  const bool is_address = host.find_first_not_of("0123456789.") == std::string_view::npos;
  return is_address || host.starts_with('.') ? host : host.substr(0, host.find('.'));
}

NodeIndex HostNames::add(std::string_view name, NodeIndex number) {
  const auto [entry, is_new] = by_name_.try_emplace(std::string(name), number);
  if (is_new) {
    by_small_name_.emplace(words::lower(name) + '.', number);
    domains_.insert(domain_of(name));
  }
  return entry->second;
}

std::vector<NodeIndex> HostNames::matches(std::string_view name) const {
  if (const auto exact = by_name_.find(std::string(name)); exact != by_name_.end()) {
    return {exact->second};
  }
  std::vector<NodeIndex> found;
  const auto take = [&](const std::string& start, bool or_longer) {
    for (auto host = by_small_name_.lower_bound(start);
         host != by_small_name_.end() && found.size() < 2 &&
         (or_longer ? host->first.starts_with(start) : host->first == start);
         ++host) {
      if (found.empty() || found.front() != host->second) {
        found.push_back(host->second);
      }
    }
  };
  const std::string whole = words::lower(name) + '.';
  const std::string bare = whole.substr(0, without_domain(name).size() + 1);
  take(whole, false);
  if (found.empty()) {
    constexpr std::size_t longest_dns_name = 253;
    for (std::size_t dot = bare.size() - 1; dot <= longest_dns_name; dot = whole.find('.', dot + 1)) {
      take(whole.substr(0, dot + 1), false);
    }
    take(whole, true);
  }
  if (found.empty() && !domains_.contains(domain_of(name))) {
    take(bare, true);
  }
  return found;
}

std::optional<NodeIndex> HostNames::find(std::string_view name) const {
  const std::vector<NodeIndex> found = matches(name);
  return found.size() == 1 ? std::optional(found.front()) : std::nullopt;
}

}  // namespace topoplan::inline model
