#include "model/far_nics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include "model/edited.hpp"
#include "model/structure/nics.hpp"

namespace topoplan::inline model {

Topology with_far_nics_idle(Topology box) {
  const Hosts hosts(box, box.default_ranks());
  const Nics nics(box);
  std::set<NodeIndex> far;
  for (const Host& host : hosts.of_job()) {
    std::ranges::copy(nics.far_nics(host), std::inserter(far, far.end()));
  }
  if (far.empty()) {
    return box;
  }
  std::set<NodeIndex> uncabled = far;
  Topology marked = with_links(box, [&](Link& link) {
    if (link.kind == LinkKind::network && (far.contains(link.from) || far.contains(link.to))) {
      link.status = LinkStatus::unsupported;
      uncabled.erase(link.from);
      uncabled.erase(link.to);
    }
  });
  std::ranges::for_each(box.warnings(), [&](const std::string& warning) { marked.warn(warning); });
  for (const NodeIndex nic : uncabled) {
    const auto network = marked.find("network");
    marked.add_link(nic, network ? *network : marked.add_node({.id = "network", .kind = NodeKind::switch_}), idle_port);
  }
  marked.warn(fmt::format(
      "each GPU has a NIC beside it, so assumed that those far from all serve storage: {} of them, such as {}",
      far.size(), box.nodes()[*far.begin()].id));
  return marked;
}

}  // namespace topoplan::inline model
