// A block goes from its rank to a gateway of its island, through the network to the gateway that the rails match with
// that one, and on to its receiver. All pairs of islands from two cohorts are alike, so loads are added up by cohort.
#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "base/interruption.hpp"
#include "base/random.hpp"
#include "plan/collective/cluster/interval.hpp"
#include "plan/collective/cluster/island_paths.hpp"
#include "plan/collective/cluster/patterns.hpp"
#include "plan/collective/cluster/rails.hpp"
#include "plan/congestion/thresholds.hpp"

namespace topoplan::planner::collectives::cluster {
namespace {

/// A share of what an island sends, which one rank sends by one port.
struct Access {
  Rank rank;
  std::uint32_t port;
  double share;
};

/// Every rank sends as much. It uses its own ports as far as their shares allow, and then those that have room.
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

class ClusterAlltoall : public Pattern {
 public:
  explicit ClusterAlltoall(std::shared_ptr<const Cluster> cluster)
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

  void add_loads(LinkLoads& loads) const override {
    Stage network;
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

  void unroll(const Layout& layout, std::uint32_t pieces, Emitter& emitter) const override {
    const std::vector<bool> concerned = cluster_->islands_in_focus(emitter);
    std::vector<std::uint32_t> everyone(cluster_->island_count());
    std::iota(everyone.begin(), everyone.end(), 0);
    std::vector<std::uint32_t> in_focus;
    std::copy_if(everyone.begin(), everyone.end(), std::back_inserter(in_focus),
                 [&](std::uint32_t island) { return concerned[island]; });
    Output output{layout, pieces, emitter};
    for (const std::uint32_t from : everyone) {
      for (const std::uint32_t to : concerned[from] ? everyone : in_focus) {
        from == to ? send_within(from, output) : send_between(from, to, output);
      }
    }
  }

  [[nodiscard]] double steps(std::uint32_t pieces) const override { return std::ceil(steps_) * pieces; }
  [[nodiscard]] std::string describe() const override {
    return cluster_->describe() + ", sending along the rails and over all spines";
  }

 private:
  /// One member of a cohort.
  struct Member {
    std::vector<Access> accesses;
    std::vector<double> users{};  // By port, how many accesses it has.
    std::vector<Cluster::PortLoad> ports{};
    std::vector<ArcLoad> usual{};  // By port, what it sends with `accesses`. Messages count for one access.
    std::vector<double> parts{};   // By port, the parts of blocks that it receives.
    std::map<std::pair<Rank, Rank>, ArcLoad> to_gateways{};
  };
  struct Output {
    const Layout& layout;
    std::uint32_t pieces;
    Emitter& emitter;
    Rails::Matching matching{};
    Multipath::Cache cache{};
    Path path{};
  };

  static std::vector<double> users(const Cohort& cohort, const std::vector<Access>& accesses) {
    std::vector<double> counts(cohort.ports.size());
    for (const Access& access : accesses) {
      ++counts[access.port];
    }
    return counts;
  }

  void add_up() {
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

  void add_pair(std::uint32_t from, std::uint32_t to, const Rails::Matching& matching, LeafTraffic& traffic) {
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

  void add_relays(std::uint32_t cohort, const std::vector<Access>& accesses, const std::vector<double>& shares,
                  const std::vector<ArcLoad>& fed) {
    for (const auto& [rank, port, share] : accesses) {
      if (const Rank gateway = cluster_->cohorts()[cohort].ports[port].gateway; gateway != rank) {
        add(members_[cohort].to_gateways[{rank, gateway}],
            {fed[port].share * share / shares[port], fed[port].messages});
        first_stage_ = relays_;
      }
    }
  }

  /// Also counts the island's steps.
  std::vector<ArcLoad> inside_loads(std::uint32_t island) const {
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

  [[nodiscard]] Range block(const Output& output, std::uint32_t from_island, Rank from, std::uint32_t to_island,
                            Rank to) const {
    return output.layout.shard(std::uint64_t{cluster_->rank_in(from_island, from)} * cluster_->network().rank_count() +
                               cluster_->rank_in(to_island, to));
  }

  /// Along the output's path. The pieces are those of the whole block.
  static void send(Output& output, Range block, Interval part, std::uint32_t stage, double turn) {
    const Emitter::Route route = output.emitter.route(output.path);
    const double from = part.from * output.pieces;
    const double to = part.to * output.pieces;
    for (auto piece = static_cast<std::uint32_t>(from); route != absent && piece < to; ++piece) {
      const Range whole = output.layout.slice(block, piece, 1, output.pieces);
      output.emitter.send(route, output.layout.part(whole, std::max(from - piece, 0.0), std::min(to - piece, 1.0)),
                          {stage, turn});
    }
  }

  void relay(Output& output, std::uint32_t island, Rank from, Rank to, Range block, Interval part, std::uint32_t stage,
             double turn) const {
    const Tree& path = paths_[cluster_->class_of(island)].between(from, to);
    for (std::uint32_t edge = 0; edge < path.edge_count(); ++edge) {
      output.path.clear();
      cluster_->append_inside(island, path.path(edge), output.path);
      send(output, block, part, stage + edge, turn);
    }
  }

  void send_within(std::uint32_t island, Output& output) const {
    const Rank ranks = cluster_->island(island).rank_count;
    for (Rank ahead = 1; ahead < ranks; ++ahead) {
      for (Rank from = 0; from < ranks; ++from) {
        const Rank to = (from + ahead) % ranks;
        relay(output, island, from, to, block(output, island, from, island, to), {}, first_stage_ + 1,
              1.0 * ahead / ranks);
      }
    }
  }

  void send_between(std::uint32_t from, std::uint32_t to, Output& output) const {
    const Cohort& senders = cluster_->cohort(from);
    const Cohort& receivers = cluster_->cohort(to);
    output.matching.pair(rails_, cluster_->cohort_of(from), cluster_->cohort_of(to));
    const std::vector<Match>& matches = output.matching.matches();
    const std::vector<double> shares = port_shares(senders, matches);
    const std::vector<Access> accesses =
        output.matching.complete() ? members_[cluster_->cohort_of(from)].accesses : divide_ports(senders, shares);
    // At any moment every island sends to the one that is so far ahead, and near and far ones take turns.
    const double turn = evenly_spread((to + cluster_->island_count() - from) % cluster_->island_count());
    for (auto first = accesses.begin(), end = first; first != accesses.end(); first = end) {
      end = std::find_if(first, accesses.end(), [&](const Access& access) { return access.rank != first->rank; });
      std::vector<std::pair<const Match*, Interval>> parts;
      Cutter cutter(0, 1);
      for (const Access& access : std::span(first, end)) {
        for (const Match& match : matches) {
          if (match.out == access.port) {
            parts.emplace_back(&match,
                               cutter.next(access.share * senders.rank_count * match.share / shares[match.out], false));
          }
        }
      }
      parts.back().second.to = 1;
      for (Rank receiver = 0; receiver < receivers.rank_count; ++receiver) {
        for (const auto& [match, part] : parts) {
          send_part(from, first->rank, to, (receiver + first->rank + 1) % receivers.rank_count, *match, part, turn,
                    output);
        }
      }
    }
  }

  /// The blocks that like ranks of one cohort send to another share the line of the paths, so that few have to be cut.
  [[nodiscard]] Interval window(std::uint32_t from, Rank sender, std::uint32_t to, Rank receiver) const {
    const auto place = [&](std::uint32_t island) -> std::uint64_t {
      const std::vector<std::uint32_t>& islands = cluster_->cohort(island).islands;
      return std::lower_bound(islands.begin(), islands.end(), island) - islands.begin();
    };
    const bool same = cluster_->cohort_of(from) == cluster_->cohort_of(to);
    const std::uint64_t partners = cluster_->cohort(to).islands.size() - (same ? 1 : 0);
    const std::uint64_t pairs = cluster_->cohort(from).islands.size() * partners;
    const std::uint64_t count = pairs * cluster_->cohort(to).rank_count;
    const std::uint64_t pair = place(from) * partners + place(to) - (same && to > from ? 1 : 0);
    const std::uint64_t shift =
        scramble(sender + scramble(cluster_->cohort_of(from) * members_.size() + cluster_->cohort_of(to)));
    const auto number = static_cast<double>((receiver * pairs + pair + shift % count) % count);
    return {number / static_cast<double>(count), (number + 1) / static_cast<double>(count)};
  }

  void send_part(std::uint32_t from, Rank sender, std::uint32_t to, Rank receiver, const Match& match, Interval part,
                 double turn, Output& output) const {
    const Cohort::Cable& out = cluster_->cohort(from).ports[match.out];
    const Cohort::Cable& in = cluster_->cohort(to).ports[match.in];
    const Range whole = block(output, from, sender, to, receiver);
    relay(output, from, sender, out.gateway, whole, part, 0, turn);
    if (output.emitter.concerns(cluster_->island(from).nodes[out.gateway]) ||
        output.emitter.concerns(cluster_->island(to).nodes[in.gateway])) {
      const auto [low, high] = window(from, sender, to, receiver);
      const auto send_over = [&, low = low, high = high](std::span<const ArcIndex> between, double start, double end) {
        output.path.clear();
        cluster_->append_way_out(from, match.out, output.path);
        output.path.insert(output.path.end(), between.begin(), between.end());
        cluster_->append_way_in(to, match.in, output.path);
        send(output, whole, part.part((start - low) / (high - low), (end - low) / (high - low)), first_stage_, turn);
      };
      multipath_.for_each_path(out.leaf, in.leaf, low, high, output.cache, send_over);
    }
    relay(output, to, in.gateway, receiver, whole, part, first_stage_ + 1, turn);
  }

  std::shared_ptr<const Cluster> cluster_;
  Rails rails_;
  Multipath multipath_;
  std::vector<IslandPaths> paths_;  // By class.
  std::uint32_t relays_ = 0;        // The most steps from one rank of an island to another.
  std::uint32_t first_stage_ = 0;   // That of the steps through the network.
  std::vector<Member> members_;
  std::vector<double> switch_loads_;
  ArcLoad routed_;
  mutable double steps_ = 0;  // Counted by add_loads, which visits every island anyway.
};

}  // namespace

std::shared_ptr<const Pattern> make_cluster_alltoall(std::shared_ptr<const Cluster> cluster) {
  return std::make_shared<ClusterAlltoall>(std::move(cluster));
}

}  // namespace topoplan::planner::collectives::cluster
