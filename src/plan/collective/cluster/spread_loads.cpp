#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/interruption.hpp"
#include "base/words.hpp"
#include "plan/collective/cluster/spread.hpp"
#include "plan/congestion/thresholds.hpp"

namespace topoplan::planner::collectives::cluster {
namespace {

std::vector<CohortDemand> spread_demands(const Cluster& cluster, const Duties& duties, DataStart origin) {
  struct Both {
    double sent = 0;
    double received = 0;
  };
  std::vector<Both> totals(cluster.island_count());
  std::vector<Both> far(cluster.cohorts().size());
  duties.for_each_handover([&](const Handover& handover) {
    const double length = handover.to - handover.from;
    totals[handover.sender].sent += length;
    totals[handover.receiver].received += length;
    if (cluster.cohort(handover.sender).pod != cluster.cohort(handover.receiver).pod) {
      far[cluster.cohort_of(handover.sender)].sent += length;
      far[cluster.cohort_of(handover.receiver)].received += length;
    }
  });
  const auto load = [&](const Both& both) {
    return origin == DataStart::anywhere ? both.sent + both.received : std::max(both.sent, both.received);
  };
  std::vector<CohortDemand> demands(far.size());
  for (std::uint32_t island = 0; island < totals.size(); ++island) {
    CohortDemand& demand = demands[cluster.cohort_of(island)];
    demand = {std::max(demand.busiest, load(totals[island])), load(far[cluster.cohort_of(island)])};
  }
  return demands;
}

}  // namespace

/// Adds up the handovers. A run of them between two cohorts shares one matching, and is routed as one.
class ClusterSpread::Counter {
 public:
  explicit Counter(ClusterSpread& spread)
      : spread_(spread), cluster_(*spread.cluster_), traffic_(cluster_.switches()), usual_(cluster_.island_count()) {}

  void count(const Handover& handover) {
    const std::pair cohorts(cluster_.cohort_of(handover.sender), cluster_.cohort_of(handover.receiver));
    if (cohorts != cohorts_) {
      end_run();
      start_run(cohorts);
    }
    const double length = handover.to - handover.from;
    add(run_, {length, 0, 1});
    spread_.sends_at_[handover.level][handover.sender] = true;
    spread_.receives_at_[handover.level][handover.receiver] = true;
    if (matching_.complete()) {
      add(usual_[handover.sender].sent, {length, 0, paths_});
      add(usual_[handover.receiver].received, {length, 0, paths_});
      usual_[handover.receiver].parts += static_cast<double>(matching_.matches().size());
      return;
    }
    for (const Match& match : matching_.matches()) {
      const ArcLoad load{length * match.share, 0, paths_ * match.share};
      add(spread_.port_loads_[spread_.first_port_[handover.sender] + match.out].sent, load);
      add(spread_.port_loads_[spread_.first_port_[handover.receiver] + match.in].received, load);
      ++spread_.parts_[spread_.first_port_[handover.receiver] + match.in];
    }
  }

  const LeafTraffic& finish() {
    end_run();
    for (std::uint32_t island = 0; island < usual_.size(); ++island) {
      std::size_t port = spread_.first_port_[island];
      for (const double share : spread_.rails_.shares(cluster_.cohort_of(island))) {
        add(spread_.port_loads_[port].sent, usual_[island].sent.times(share));
        add(spread_.port_loads_[port].received, usual_[island].received.times(share));
        spread_.parts_[port++] += usual_[island].parts * share;
      }
    }
    for (PortLoad& load : spread_.port_loads_) {
      load.sent.messages = load.sent.share * spread_.cells_;
      load.received.messages = load.received.share * spread_.cells_;
    }
    spread_.cuts_per_share_ = routed_.share > 0 ? routed_.once / routed_.share : 0;
    return traffic_;
  }

 private:
  /// Traffic that an island divides among its ports in its usual shares.
  struct Usual {
    ArcLoad sent;
    ArcLoad received;
    double parts = 0;
  };

  [[nodiscard]] std::pair<std::uint32_t, std::uint32_t> leaves(const Match& match) const {
    return {cluster_.cohorts()[cohorts_.first].ports[match.out].leaf,
            cluster_.cohorts()[cohorts_.second].ports[match.in].leaf};
  }

  void start_run(std::pair<std::uint32_t, std::uint32_t> cohorts) {
    allow_interruption();
    cohorts_ = cohorts;
    matching_.pair(spread_.rails_, cohorts.first, cohorts.second);
    paths_ = 0;
    const Cohort& senders = cluster_.cohorts()[cohorts.first];
    Rank rank = 0;
    for (const Match& match : matching_.matches()) {
      spread_.sends_own_shards_ &=
          senders.ports[match.out].gateway == rank++ && std::abs(match.share * senders.rank_count - 1) < 1e-13;
      paths_ += spread_.multipath_.path_count(leaves(match).first, leaves(match).second);
    }
  }

  void end_run() {
    for (const Match& match : matching_.matches()) {
      if (const auto [from, to] = leaves(match); from != to) {
        traffic_.add(from, to, run_.share * match.share);
        add(routed_, {run_.share * match.share, 0, run_.once * spread_.multipath_.path_count(from, to)});
      }
    }
    run_ = {};
  }

  ClusterSpread& spread_;
  const Cluster& cluster_;
  LeafTraffic traffic_;
  std::vector<Usual> usual_;
  std::pair<std::uint32_t, std::uint32_t> cohorts_{absent, absent};
  Rails::Matching matching_;
  double paths_ = 0;  // Of all the matches.
  ArcLoad run_;
  ArcLoad routed_;
};

ClusterSpread::ClusterSpread(std::shared_ptr<const Cluster> cluster, const SpreadRequest& request)
    : cluster_(std::move(cluster)),
      request_(request),
      duties_(*cluster_, request.grouping, request.origin, root_island()),
      rails_(*cluster_, spread_demands(*cluster_, duties_, request.origin)),
      multipath_(cluster_->switches()),
      own_(cluster_->island_count()) {
  double start = 0;
  for (const Duties::Stretch& stretch : duties_.origins()) {
    own_[stretch.holder] += stretch.end - std::exchange(start, stretch.end);
  }
  for (std::uint32_t island = 0; island < own_.size(); ++island) {
    first_port_.push_back(first_port_.back() + cluster_->inside(island).ports.size());
  }
  const double ports_each = std::ceil(static_cast<double>(first_port_.back()) / cluster_->island_count());
  cells_per_wave_ = ports_each * duties_.widths().back();
  cells_ = request.origin == DataStart::shards ? cluster_->network().rank_count() : cells_per_wave_;
  count_handovers();
  grow_trees();
  lay_out_stages();
}

void ClusterSpread::count_handovers() {
  port_loads_.resize(first_port_.back());
  parts_.resize(first_port_.back());
  sends_at_.assign(duties_.widths().size(), std::vector<bool>(own_.size()));
  receives_at_ = sends_at_;
  sends_own_shards_ = request_.origin == DataStart::shards && duties_.widths().size() == 1;
  Counter counter(*this);
  duties_.for_each_handover([&](const Handover& handover) { counter.count(handover); });
  switch_loads_ = multipath_.balance(counter.finish(), rails_.target() * thresholds::cool_switches,
                                     request_.origin == DataStart::anywhere);
}

std::vector<std::pair<Rank, double>> ClusterSpread::starting_ranks(std::uint32_t island) const {
  const Island& members = cluster_->island(island);
  std::vector<std::pair<Rank, double>> ranks;
  if (request_.origin == DataStart::anywhere) {
    const Port* port = cluster_->inside(island).ports.data();
    for (const double share : rails_.shares(cluster_->cohort_of(island))) {
      ranks.emplace_back((port++)->gateway, share);
    }
    return ranks;
  }
  for (Rank rank = 0; rank < members.rank_count; ++rank) {
    if (request_.origin == DataStart::shards) {
      ranks.emplace_back(rank, 1.0 / members.rank_count);
    } else if (cluster_->rank_in(island, rank) == request_.root) {
      ranks.emplace_back(rank, 1);
    }
  }
  return ranks;
}

std::vector<ArcLoad> ClusterSpread::arrivals(std::uint32_t island) const {
  std::vector<ArcLoad> amounts(cluster_->island(island).rank_count);
  std::size_t number = first_port_[island];
  for (const Port& port : cluster_->inside(island).ports) {
    const ArcLoad& received = port_loads_[number].received;
    add(amounts[port.gateway], {received.share, received.messages, parts_[number++]});
  }
  if (own_[island] > 0) {
    for (const auto& [rank, share] : starting_ranks(island)) {
      add(amounts[rank], {own_[island] * share, own_[island] * share * cells_, 1});
    }
  }
  return amounts;
}

/// The seconds per byte of the busiest link outside the islands.
double ClusterSpread::network_time() const {
  const Network& network = cluster_->network();
  const auto time = [&](double there, double back, double capacity) {
    return (request_.origin == DataStart::anywhere ? there + back : std::max(there, back)) / capacity;
  };
  double busiest = rails_.target();
  for (ArcIndex arc = 0; arc < switch_loads_.size(); ++arc) {
    if (switch_loads_[arc] > 0) {
      busiest =
          std::max(busiest, time(switch_loads_[arc], switch_loads_[network.twin(arc)], network.two_way_capacity(arc)));
    }
  }
  return busiest;
}

IslandTrees::SidePaths ClusterSpread::side_paths(std::uint32_t island) const {
  const Network& inside = cluster_->inside(island).network;
  const Nodes& nodes = cluster_->island(island).nodes;
  std::vector<bool> scale_up;
  for (const Arc& arc : inside.arcs()) {
    scale_up.push_back(request_.layers->share_domain(nodes[arc.from], nodes[arc.to]));
  }
  if (!joins_all_ranks(inside.only(scale_up))) {
    return {};
  }
  scale_up.flip();
  return {std::move(scale_up), request_.side_paths};
}

void ClusterSpread::grow_trees() {
  const bool both_ways = request_.origin == DataStart::anywhere;
  trees_.resize(cluster_->classes().size() + 1);
  std::vector<congestion::PackingRequest> requests(trees_.size());
  std::vector<const Network*> networks(trees_.size());
  std::vector<IslandTrees::SidePaths> sides(trees_.size());
  // The trees of a class are made for the most that any of its islands asks of each rank and link.
  for (std::uint32_t island = 0; island < own_.size(); ++island) {
    const IslandClass& inside = cluster_->inside(island);
    if (std::exchange(networks[tree_set(island)], &inside.network) == nullptr) {
      sides[tree_set(island)] = side_paths(island);
    }
    congestion::PackingRequest& request = requests[tree_set(island)];
    request.amounts.resize(inside.network.rank_count());
    const std::vector<ArcLoad> amounts = arrivals(island);
    std::transform(amounts.begin(), amounts.end(), request.amounts.begin(), request.amounts.begin(),
                   [](const ArcLoad& amount, double most) { return std::max(amount.share, most); });
    std::vector<double> background(inside.network.arcs().size());
    for (std::size_t port = 0; port < inside.ports.size(); ++port) {
      const auto& [sent, received] = port_loads(island)[port];
      for (const ArcIndex arc : inside.ports[port].way_out) {
        background[arc] += sent.share + (both_ways ? received.share : 0);
        background[inside.network.twin(arc)] += received.share + (both_ways ? sent.share : 0);
      }
    }
    request.background.resize(background.size());
    std::transform(background.begin(), background.end(), request.background.begin(), request.background.begin(),
                   [](double a, double b) { return std::max(a, b); });
  }
  const auto grow = [&](std::size_t set, double target, congestion::Budget& budget) {
    requests[set].there_and_back = both_ways;
    requests[set].target = target;
    const Network& network = *networks[set];
    trees_[set] = network.has_aggregators() && !request_.in_switch
                      ? IslandTrees(network.without_aggregation(), requests[set], sides[set], budget)
                      : IslandTrees(network, requests[set], sides[set], budget);
  };
  congestion::Budget none;
  std::vector<std::size_t> slowest_first;
  for (std::size_t set = 0; set < trees_.size(); ++set) {
    if (networks[set] != nullptr) {
      grow(set, infinity, none);
      slowest_first.push_back(set);
    }
  }
  std::stable_sort(slowest_first.begin(), slowest_first.end(),
                   [&](std::size_t a, std::size_t b) { return trees_[a].time() > trees_[b].time(); });
  // No island needs to be faster than the network, or than an island that could not keep up with it.
  double target = network_time();
  for (auto set = slowest_first.begin(); set != slowest_first.end() && trees_[*set].time() > target; ++set) {
    const double allowed = std::max(0.0, congestion::Budget::work_for(request_.packing_time) - search_work_) *
                           (set + 1 == slowest_first.end() ? 1 : thresholds::island_budget_share);
    congestion::Budget budget(congestion::Budget::time_for(allowed));
    // Every message passes the root's own links, so those need room for the cost of messages.
    grow(*set, *set + 1 == trees_.size() ? 0 : target, budget);
    search_work_ += allowed - budget.left();
    target = std::max(target, trees_[*set].time());
  }
}

ArcLoad ClusterSpread::for_each_island_load(const std::function<void(ArcIndex, const ArcLoad&)>& visit) const {
  ArcLoad edges;
  std::vector<ArcLoad> loads;
  for (std::uint32_t island = 0; island < own_.size(); ++island) {
    const IslandClass& inside = cluster_->inside(island);
    loads.assign(inside.network.arcs().size(), {});
    Rank root = 0;
    for (const ArcLoad& amount : arrivals(island)) {
      add(edges, trees_[tree_set(island)].add_loads(root++, amount, loads));
    }
    cluster_->report_loads(island, port_loads(island), loads, visit);
  }
  return edges;
}

/// What a cell waits for between islands: its sender has to send it to every other subgroup.
Stage ClusterSpread::network_stage(std::uint32_t level) const {
  const double cell = 1 / cells_;
  // A root sends each cell once, but has one for every holder.
  const bool from_root = request_.origin == DataStart::root && level == 0;
  const double copies = from_root ? duties_.widths().back() : duties_.widths()[level] - 1;
  Stage stage;
  stage.crosses_network = true;
  cluster_->include_trip(stage, multipath_.longest_path(), cell);
  double narrowest = infinity;
  for (std::uint32_t island = 0; island < own_.size(); ++island) {
    for (const Port& port : cluster_->inside(island).ports) {
      narrowest = sends_at_[level][island] ? std::min(narrowest, port.capacity) : narrowest;
    }
  }
  stage.busiest.include({copies * cell, copies}, narrowest);
  // Messages from many senders arrive unevenly, so a busy port has a queue.
  stage.further_per_byte += thresholds::queue_length * std::sqrt(copies) * cell / narrowest;
  return stage;
}

void ClusterSpread::lay_out_stages() {
  const auto add_trees = [&](const auto& uses) {
    std::vector<const Network*> used(trees_.size());
    const std::size_t first = stages_.size();
    for (std::uint32_t island = 0; island < own_.size(); ++island) {
      if (uses(island) && std::exchange(used[tree_set(island)], &cluster_->inside(island).network) == nullptr) {
        const IslandTrees& trees = trees_[tree_set(island)];
        stages_.resize(std::max(stages_.size(), first + trees.height()));
        trees.include_trips(cluster_->inside(island).network, 1 / cells_, std::span(stages_).subspan(first));
      }
    }
  };
  add_trees([&](std::uint32_t island) { return own_[island] > 0 && !sends_own_shards_; });
  for (std::uint32_t level = 0; level < duties_.widths().size(); ++level) {
    level_stages_.push_back(static_cast<std::uint32_t>(stages_.size()));
    stages_.push_back(network_stage(level));
    add_trees([&](std::uint32_t island) -> bool { return receives_at_[level][island]; });
  }
}

void ClusterSpread::add_loads(LinkLoads& loads) const {
  // The other stages overlap with the innermost handovers, which therefore stand for all the work of a piece.
  std::vector<Stage> stages = stages_;
  BusiestArc& busiest = stages[level_stages_.back()].busiest = {};
  const auto carry = [&](ArcIndex arc, const ArcLoad& load) {
    loads.carry_in_all(arc, load);
    busiest.include(load, cluster_->network().arc(arc).capacity);
  };
  steps_ = for_each_island_load(carry);
  for (const PortLoad& port : port_loads_) {
    add(steps_, port.received);
  }
  for (ArcIndex arc = 0; arc < switch_loads_.size(); ++arc) {
    if (switch_loads_[arc] > 0) {
      carry(arc, ArcLoad{1, cells_, cuts_per_share_}.times(switch_loads_[arc]));
    }
  }
  loads.add_stages(stages);
}

std::string ClusterSpread::describe() const {
  const auto& widths = duties_.widths();
  const std::size_t first = request_.origin == DataStart::root && widths.size() > 1 ? 1 : 0;
  std::string text = cluster_->describe();
  if (widths.size() > first + 1) {
    text += fmt::format(", exchanging in groups of up to {}", widths.back());
  }
  return text + ", each with a share that fits its links";
}

std::shared_ptr<const Pattern> make_cluster_spread(std::shared_ptr<const Cluster> cluster,
                                                   const SpreadRequest& request) {
  return std::make_shared<ClusterSpread>(std::move(cluster), request);
}

}  // namespace topoplan::planner::collectives::cluster
