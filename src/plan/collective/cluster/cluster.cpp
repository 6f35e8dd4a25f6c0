#include "plan/collective/cluster/cluster.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "plan/collective/cluster/band.hpp"
#include "plan/collective/pattern.hpp"
#include "plan/congestion/thresholds.hpp"

namespace topoplan::planner::collectives::cluster {
namespace {

IslandClasses classes_of(const Network& network, const ClusterStructure& structure) {
  for (const Island& island : structure.islands) {
    if (island.rank_count > thresholds::largest_island) {
      throw Unsuited("too many ranks are linked directly to each other to build a tree from each");
    }
  }
  return classify_islands(network, structure);
}

SwitchGraph switches_of(const Network& network, const ClusterStructure& structure) {
  for (const double tolerance : thresholds::rate_tolerances) {
    const bool last = tolerance == thresholds::rate_tolerances.back();
    SwitchGraph switches(network, structure, tolerance);
    if (switches.work() <= (last ? thresholds::most_multipath_work : thresholds::usual_multipath_work)) {
      return switches;
    }
  }
  throw Unsuited("the leaf switches are cabled in too many different ways");
}

}  // namespace

Cluster::Cluster(const Network& network, const ClusterStructure& structure)
    : network_(network),
      structure_(structure),
      classes_(classes_of(network, structure)),
      switches_(switches_of(network, structure)) {
  for (const double tolerance : thresholds::rate_tolerances) {
    form_cohorts(tolerance);
    if (cohorts_.size() <= thresholds::most_cohorts) {
      break;
    }
  }
  for (Cohort& cohort : cohorts_) {
    cohort.by_leaf.resize(cohort.ports.size());
    std::iota(cohort.by_leaf.begin(), cohort.by_leaf.end(), 0);
    std::stable_sort(cohort.by_leaf.begin(), cohort.by_leaf.end(),
                     [&](std::uint32_t a, std::uint32_t b) { return cohort.ports[a].leaf < cohort.ports[b].leaf; });
    for (const Cohort::Cable& port : cohort.ports) {
      cohort.capacity += port.capacity;
    }
    cohort.pod = structure.pod_of(structure.levels.front(), cohort.islands.front());
  }
}

void Cluster::form_cohorts(double tolerance) {
  cohorts_.clear();
  cohort_of_.clear();
  std::map<std::vector<std::int64_t>, std::uint32_t> known;
  for (std::uint32_t number = 0; number < island_count(); ++number) {
    std::vector<std::int64_t> key{island(number).rank_count};
    std::vector<Cohort::Cable> ports;
    for (const Port& port : inside(number).ports) {
      const std::uint32_t leaf = structure_.leaf_of[network_.arc(island(number).uplinks[port.uplink]).to];
      ports.push_back({leaf, port.gateway, port.capacity});
      key.insert(key.end(), {leaf, port.gateway, band_of(port.capacity, tolerance)});
    }
    const auto [entry, is_new] = known.try_emplace(std::move(key), known.size());
    if (is_new) {
      cohorts_.push_back({{}, island(number).rank_count, ports, {}});
    }
    Cohort& cohort = cohorts_[cohort_of_.emplace_back(entry->second)];
    cohort.islands.push_back(number);
    for (std::size_t port = 0; port < ports.size(); ++port) {
      cohort.ports[port].capacity = std::min(cohort.ports[port].capacity, ports[port].capacity);
    }
  }
}

ArcIndex Cluster::arc_in(std::uint32_t number, ArcIndex local) const {
  const Arc& arc = inside(number).network.arc(local);
  return network_.find(island(number).nodes[arc.from], island(number).nodes[arc.to]);
}

void Cluster::append_inside(std::uint32_t number, std::span<const ArcIndex> local, Path& path) const {
  for (const ArcIndex arc : local) {
    path.push_back(arc_in(number, arc));
  }
}

void Cluster::append_way_out(std::uint32_t number, std::uint32_t port, Path& path) const {
  append_inside(number, inside(number).ports[port].way_out, path);
  path.push_back(island(number).uplinks[inside(number).ports[port].uplink]);
}

void Cluster::append_way_in(std::uint32_t number, std::uint32_t port, Path& path) const {
  const auto start = static_cast<std::ptrdiff_t>(path.size());
  append_way_out(number, port, path);
  std::reverse(path.begin() + start, path.end());
  std::transform(path.begin() + start, path.end(), path.begin() + start,
                 [&](ArcIndex arc) { return network_.twin(arc); });
}

void Cluster::report_loads(std::uint32_t number, std::span<const PortLoad> ports, std::vector<ArcLoad>& inside_loads,
                           const std::function<void(ArcIndex, const ArcLoad&)>& visit) const {
  std::vector<PortLoad> uplinks(island(number).uplinks.size());
  for (std::size_t place = 0; place < ports.size(); ++place) {
    const Port& port = inside(number).ports[place];
    add(uplinks[port.uplink].sent, ports[place].sent);
    add(uplinks[port.uplink].received, ports[place].received);
    for (const ArcIndex arc : port.way_out) {
      add(inside_loads[arc], ports[place].sent);
      add(inside_loads[inside(number).network.twin(arc)], ports[place].received);
    }
  }
  for (std::size_t place = 0; place < uplinks.size(); ++place) {
    visit(island(number).uplinks[place], uplinks[place].sent);
    visit(network_.twin(island(number).uplinks[place]), uplinks[place].received);
  }
  for (ArcIndex arc = 0; arc < inside_loads.size(); ++arc) {
    if (inside_loads[arc].share > 0) {
      visit(arc_in(number, arc), inside_loads[arc]);
    }
  }
}

std::vector<bool> Cluster::islands_in_focus(const Emitter& emitter) const {
  std::vector<bool> concerned(island_count());
  for (const NodeIndex rank : network_.ranks()) {
    concerned[island_of(rank)] = concerned[island_of(rank)] || emitter.concerns(rank);
  }
  return concerned;
}

std::string Cluster::describe() const {
  const auto [smallest, largest] = std::minmax_element(
      cohorts_.begin(), cohorts_.end(), [](const Cohort& a, const Cohort& b) { return a.rank_count < b.rank_count; });
  if (largest->rank_count == 1) {
    return fmt::format("{} ranks", island_count());
  }
  return fmt::format("{} islands of {}{} ranks", island_count(),
                     smallest->rank_count < largest->rank_count ? "up to " : "", largest->rank_count);
}

void Cluster::include_trip(Stage& stage, std::span<const ArcIndex> between, double share) const {
  Path path;
  for (const Cohort& cohort : cohorts_) {
    for (std::uint32_t port = 0; port < cohort.ports.size(); ++port) {
      path.clear();
      append_way_out(cohort.islands.front(), port, path);
      path.insert(path.end(), between.begin(), between.end());
      append_way_in(cohort.islands.front(), port, path);
      stage.include_trip(network_, path, share);
    }
  }
}

}  // namespace topoplan::planner::collectives::cluster
