// Puts a figure on a finding, with the planner's bound.
#include <fmt/format.h>

#include "advise/doctor/checks.hpp"
#include "model/edited.hpp"
#include "topoplan/plan.hpp"

namespace topoplan::advise::diagnosis {
namespace {

bool is_quick_to_bound(const Topology& topology) { return topology.nodes().size() + topology.links().size() <= 400; }

}  // namespace

std::optional<Bandwidth> allreduce_limit(const Topology& topology, const Nodes& ranks) {
  if (ranks.size() < 2 || !is_quick_to_bound(topology)) {
    return std::nullopt;
  }
  try {
    return limit(topology, {.ranks = ranks}).limit_bandwidth * bus_factor(Collective::allreduce, ranks.size());
  } catch (const Error&) {
    // A rank is cut off, or a link's rate is unknown. The finding stands without its figure.
    return std::nullopt;
  }
}

std::string loss_against(const Anatomy& anatomy, const std::vector<std::pair<const Link*, LinkProperties>>& repaired) {
  const Topology& topology = anatomy.topology();
  const std::optional<Bandwidth> now = allreduce_limit(topology, anatomy.ranks());
  if (!now) {
    return {};
  }
  std::vector<Link> links = topology.links();
  for (const auto& [link, properties] : repaired) {
    links[anatomy.place_of(link)] = {properties, link->from, link->to};
  }
  const Topology sound = with_links(topology, [next = links.begin()](Link& link) mutable { link = *next++; });
  const std::optional<Bandwidth> before = allreduce_limit(sound, anatomy.ranks());
  return before && *before > *now * 1.005
             ? fmt::format("; the limit for allreduce falls from {} to {} busbw", to_string(*before), to_string(*now))
             : "";
}

}  // namespace topoplan::advise::diagnosis
