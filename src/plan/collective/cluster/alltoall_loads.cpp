#include <algorithm>

#include "base/interruption.hpp"
#include "plan/collective/cluster/alltoall.hpp"
#include "plan/congestion/thresholds.hpp"

namespace topoplan::planner::collectives::cluster {
namespace {

std::vector<CohortDemand> alltoall_demands(const Cluster& cluster) {
  const double ranks = cluster.network().rank_count();
  std::vector<double> in_pod(cluster.structure().levels.front().pods.group_count);
  for (const Cohort& cohort : cluster.cohorts()) {
    in_pod[cohort.pod] += cohort.rank_count * static_cast<double>(cohort.islands.size());
  }
  std::vector<CohortDemand> demands;
  for (const Cohort& cohort : cluster.cohorts()) {
    demands.push_back(
        {cohort.rank_count * (1 - cohort.rank_count / ranks),
         cohort.rank_count * static_cast<double>(cohort.islands.size()) * (1 - in_pod[cohort.pod] / ranks)});
  }
  return demands;
}

std::vector<double> users(const Cohort& cohort, const std::vector<Access>& accesses) {
  std::vector<double> counts(cohort.ports.size());
  for (const Access& access : accesses) {
    ++counts[access.port];
  }
  return counts;
}

}  // namespace

std::vector<Access> divide_ports(const Cohort& cohort, std::vector<double> room) {
  constexpr double nothing = 1e-9;
  std::vector<double> left(cohort.rank_count, 1.0 / cohort.rank_count);
  std::vector<Access> accesses;
  const auto take = [&](Rank rank, std::uint32_t port) {
    if (const double share = std::min(left[rank], room[port]); share > nothing) {
      accesses.push_back({rank, port, share});
      left[rank] -= share;
      room[port] -= share;
    }
  };
  for (std::uint32_t port = 0; port < room.size(); ++port) {
    take(cohort.ports[port].gateway, port);
  }
  for (std::uint32_t rank = 0, port = 0; rank < left.size() && port < room.size();) {
    take(rank, port);
    ++(left[rank] > nothing ? port : rank);
  }
  std::stable_sort(accesses.begin(), accesses.end(), [](const Access& a, const Access& b) { return a.rank < b.rank; });
  return accesses;
}

std::vector<double> port_shares(const Cohort& cohort, const std::vector<Match>& matches) {
  std::vector<double> shares(cohort.ports.size());
  for (const Match& match : matches) {
    shares[match.out] += match.share;
  }
  return shares;
}

ClusterAlltoall::ClusterAlltoall(std::shared_ptr<const Cluster> cluster)
    : cluster_(std::move(cluster)), rails_(*cluster_, alltoall_demands(*cluster_)), multipath_(cluster_->switches()) {
  for (const IslandClass& inside : cluster_->classes()) {
    relays_ = std::max(relays_, paths_.emplace_back(inside.network).most_edges());
  }
  for (std::uint32_t number = 0; number < cluster_->cohorts().size(); ++number) {
    const Cohort& cohort = cluster_->cohorts()[number];
    Member& member = members_.emplace_back(Member{divide_ports(cohort, rails_.shares(number))});
    member.ports.resize(cohort.ports.size());
    member.usual.resize(cohort.ports.size());
    member.parts.resize(cohort.ports.size());
    member.users = users(cohort, member.accesses);
  }
  add_up();
}

void ClusterAlltoall::add_loads(LinkLoads& loads) const {
  Stage network;
  network.crosses_network = true;
  const auto carry = [&](ArcIndex arc, const ArcLoad& load) {
    loads.carry_in_all(arc, load);
    network.busiest.include(load, cluster_->network().arc(arc).capacity);
  };
  steps_ = 0;
  for (std::uint32_t island = 0; island < cluster_->island_count(); ++island) {
    std::vector<ArcLoad> inside = inside_loads(island);
    cluster_->report_loads(island, members_[cluster_->cohort_of(island)].ports, inside, carry);
  }
  for (ArcIndex arc = 0; arc < switch_loads_.size(); ++arc) {
    if (switch_loads_[arc] > 0) {
      carry(arc, {switch_loads_[arc], switch_loads_[arc] * routed_.messages / routed_.share});
    }
  }
  const double block = 1.0 / cluster_->network().rank_count();
  cluster_->include_trip(network, multipath_.longest_path(), block);
  // The blocks for one island follow each other on a port, and those of many senders arrive unevenly.
  Stage queue;
  cluster_->include_trip(queue, {}, block);
  Stage relay;
  Rank largest = 0;
  for (std::size_t number = 0; number < paths_.size(); ++number) {
    paths_[number].include_trips(cluster_->classes()[number].network, block, relay);
    largest = std::max(largest, cluster_->classes()[number].network.rank_count());
  }
  network.further_per_byte += thresholds::queue_length * std::sqrt(largest) * queue.further_per_byte;
  std::vector<Stage> stages(first_stage_ + 1 + relays_, relay);
  stages[first_stage_] = network;
  loads.add_stages(stages);
}

void ClusterAlltoall::add_up() {
  LeafTraffic traffic(cluster_->switches());
  Rails::Matching matching;
  for (std::uint32_t from = 0; from < members_.size(); ++from) {
    allow_interruption();
    for (std::uint32_t to = 0; to < members_.size(); ++to) {
      if (from != to || cluster_->cohorts()[from].islands.size() > 1) {
        matching.pair(rails_, from, to);
        add_pair(from, to, matching, traffic);
      }
    }
    add_relays(from, members_[from].accesses, rails_.shares(from), members_[from].usual);
  }
  switch_loads_ = multipath_.balance(traffic, rails_.target() * thresholds::cool_switches, false);
}

void ClusterAlltoall::add_pair(std::uint32_t from, std::uint32_t to, const Rails::Matching& matching,
                               LeafTraffic& traffic) {
  const Cohort& senders = cluster_->cohorts()[from];
  const Cohort& receivers = cluster_->cohorts()[to];
  const double same = from == to ? 1 : 0;
  const double partners_of_sender = static_cast<double>(receivers.islands.size()) - same;
  const double partners_of_receiver = static_cast<double>(senders.islands.size()) - same;
  const double pairs = partners_of_sender * static_cast<double>(senders.islands.size());
  const double volume = 1.0 * senders.rank_count * receivers.rank_count / cluster_->network().rank_count();

  std::vector<double> shares;
  std::vector<Access> accesses;
  std::vector<double> unusual_users;
  std::vector<ArcLoad> unusual;
  if (!matching.complete()) {
    shares = port_shares(senders, matching.matches());
    accesses = divide_ports(senders, shares);
    unusual_users = users(senders, accesses);
    unusual.resize(shares.size());
  }
  const std::vector<double>& port_users = matching.complete() ? members_[from].users : unusual_users;
  std::vector<ArcLoad>& fed = matching.complete() ? members_[from].usual : unusual;
  for (const Match& match : matching.matches()) {
    const std::uint32_t out = senders.ports[match.out].leaf;
    const std::uint32_t in = receivers.ports[match.in].leaf;
    const double parts = port_users[match.out] * receivers.rank_count;
    const ArcLoad load{volume * match.share,
                       parts * (1 + (multipath_.path_count(out, in) - 1) / (pairs * receivers.rank_count))};
    add(members_[from].ports[match.out].sent, load.times(partners_of_sender));
    add(fed[match.out], ArcLoad{load.share, 1.0 * receivers.rank_count}.times(partners_of_sender));
    add(members_[to].ports[match.in].received, load.times(partners_of_receiver));
    members_[to].parts[match.in] += parts * partners_of_receiver;
    if (out != in) {
      traffic.add(out, in, load.share * pairs);
      add(routed_, load.times(pairs));
    }
  }
  if (!matching.complete()) {
    add_relays(from, accesses, shares, unusual);
  }
}

void ClusterAlltoall::add_relays(std::uint32_t cohort, const std::vector<Access>& accesses,
                                 const std::vector<double>& shares, const std::vector<ArcLoad>& fed) {
  for (const auto& [rank, port, share] : accesses) {
    if (const Rank gateway = cluster_->cohorts()[cohort].ports[port].gateway; gateway != rank) {
      add(members_[cohort].to_gateways[{rank, gateway}], {fed[port].share * share / shares[port], fed[port].messages});
      first_stage_ = relays_;
    }
  }
}

std::vector<ArcLoad> ClusterAlltoall::inside_loads(std::uint32_t island) const {
  const IslandClass& inside = cluster_->inside(island);
  const Member& member = members_[cluster_->cohort_of(island)];
  const Rank ranks = inside.network.rank_count();
  std::vector<ArcLoad> loads(inside.network.arcs().size());
  const auto carry = [&](Rank from, Rank to, const ArcLoad& load) {
    const Tree& path = paths_[cluster_->class_of(island)].between(from, to);
    for (const ArcIndex arc : path.arcs()) {
      add(loads[arc], load);
    }
    steps_ += load.messages * static_cast<double>(path.edge_count());
  };
  for (const auto& [ends, load] : member.to_gateways) {
    carry(ends.first, ends.second, load);
  }
  std::vector to_each(ranks, ArcLoad{1.0 / cluster_->network().rank_count(), 1});
  for (std::size_t port = 0; port < inside.ports.size(); ++port) {
    const ArcLoad& received = member.ports[port].received;
    add(to_each[inside.ports[port].gateway], {received.share / ranks, member.parts[port] / ranks});
    steps_ += received.messages;
  }
  for (Rank from = 0; from < ranks; ++from) {
    for (Rank to = 0; to < ranks; ++to) {
      carry(from, to, to_each[from]);
    }
  }
  return loads;
}

std::shared_ptr<const Pattern> make_cluster_alltoall(std::shared_ptr<const Cluster> cluster) {
  return std::make_shared<ClusterAlltoall>(std::move(cluster));
}

}  // namespace topoplan::planner::collectives::cluster
