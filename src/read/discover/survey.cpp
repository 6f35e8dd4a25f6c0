#include "read/discover/survey.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/random.hpp"

namespace topoplan::read::discovery {
namespace {

using Hosts = std::vector<std::size_t>;
using Matrix = std::vector<std::vector<double>>;

/// Traffic counts as held back below this share of what the links known so far would give it.
constexpr double held_back = 0.8;

struct Trial {
  std::vector<HostFlow> flows;
  std::vector<double> rates;
};

/// Hosts that may share a link, and the rate at which they sent to the others.
struct Suspect {
  Hosts hosts;
  std::vector<HostFlow> flows{};
  double rate = 0;
  bool confirmed = false;
};

double sum(const std::vector<double>& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

Hosts first_hosts(std::size_t count) {
  Hosts hosts(count);
  std::iota(hosts.begin(), hosts.end(), 0);
  return hosts;
}

/// The sets that average linkage forms, short of the whole, of which no two are each other's complement.
std::vector<Hosts> clusters(Matrix closeness) {
  const std::size_t count = closeness.size();
  Hosts open = first_hosts(count);
  std::vector<Hosts> members(count);
  for (const std::size_t host : open) {
    members[host] = {host};
  }
  std::vector<Hosts> formed;
  while (open.size() > 3) {
    std::pair<std::size_t, std::size_t> best{open[0], open[1]};
    for (auto a = open.begin(); a != open.end(); ++a) {
      for (auto b = a + 1; b != open.end(); ++b) {
        best = closeness[*a][*b] > closeness[best.first][best.second] ? std::pair(*a, *b) : best;
      }
    }
    const auto [kept, gone] = best;
    const double weight =
        static_cast<double>(members[kept].size()) / static_cast<double>(members[kept].size() + members[gone].size());
    std::erase(open, gone);
    for (const std::size_t other : open) {
      closeness[kept][other] = closeness[other][kept] =
          weight * closeness[kept][other] + (1 - weight) * closeness[gone][other];
    }
    members[kept].insert(members[kept].end(), members[gone].begin(), members[gone].end());
    formed.push_back(members[kept]);
  }
  return formed;
}

class Survey {
 public:
  Survey(const std::vector<std::string>& hostnames, Prober& prober)
      : names_(hostnames), count_(hostnames.size()), prober_(prober), host_rates_(count_) {}

  /// Whether more than a few timings would not repeat.
  [[nodiscard]] bool was_disturbed() const { return 4 * unsteady_ > count_; }

  HostTree run() {
    load_every_pair();
    time_hosts();
    if (count_ > 3) {  // With fewer, a link that two share is the third's own.
      load_slow_pairs();
    }
    time_hosts();
    compare_pairs();
    HostTree tree = explain(clusters(closeness_));
    for (int pass = 0; pass < 3 && rehome_hosts(tree); ++pass) {
      std::vector<Hosts> groups;
      for (std::size_t group = tree.top() + 1; group < tree.parent.size(); ++group) {
        groups.push_back(tree.hosts_under(group));
      }
      tree = explain(groups);
    }
    return tree;
  }

 private:
  const Trial& load(const std::vector<HostFlow>& flows) {
    return trials_.emplace_back(Trial{flows, prober_.rates(flows)});
  }

  /// Repeats a trial until its two best totals agree, and gives the lower. Disturbances mostly slow a transfer, but
  /// a receiver that catches up after a stall counts too much.
  double steady_rate(const std::vector<HostFlow>& flows, std::vector<double> totals, std::size_t fewest) {
    constexpr std::size_t most = 6;
    do {
      totals.push_back(sum(prober_.rates(flows)));
      std::sort(totals.rbegin(), totals.rend());
    } while (totals.size() < fewest || (totals.size() < most && totals[1] < 0.93 * totals[0]));
    unsteady_ += totals.back() < held_back * totals[1] || totals.size() == most ? 1 : 0;
    return totals[1];
  }

  /// In each trial every host sends to one and receives from one.
  void load_every_pair() {
    Hosts order = first_hosts(count_);
    random_.shuffle(order);
    for (std::size_t shift = 1; shift < count_; ++shift) {
      std::vector<HostFlow> flows;
      for (std::size_t place = 0; place < count_; ++place) {
        flows.push_back({order[place], order[(place + shift) % count_]});
      }
      load(flows);
    }
  }

  /// Random traffic seldom fills a mildly oversubscribed link. Keeping most of the flows that were slowed, and drawing
  /// the rest again, drifts towards traffic that does.
  void load_slow_pairs() {
    for (std::size_t round = 0; round < 3 * count_; ++round) {
      const Trial& last = trials_.back();
      std::vector<HostFlow> flows;
      std::vector<bool> sends(count_);
      std::vector<bool> receives(count_);
      for (std::size_t place = 0; place < last.flows.size(); ++place) {
        const HostFlow flow = last.flows[place];
        if (last.rates[place] < held_back * unhindered(flow) && random_.below(3) != 0) {
          flows.push_back(flow);
          sends[flow.from] = receives[flow.to] = true;
        }
      }
      Hosts senders = first_hosts(count_);
      Hosts receivers = senders;
      std::erase_if(senders, [&](std::size_t host) { return sends[host]; });
      std::erase_if(receivers, [&](std::size_t host) { return receives[host]; });
      random_.shuffle(receivers);
      for (std::size_t place = 0; place < senders.size(); ++place) {
        if (senders[place] == receivers[place]) {
          std::swap(receivers[place], receivers[(place + 1) % senders.size()]);
        }
      }
      for (std::size_t place = 0; place < senders.size(); ++place) {
        if (senders[place] != receivers[place]) {
          flows.push_back({senders[place], receivers[place]});
        }
      }
      load(flows);
    }
  }

  [[nodiscard]] double unhindered(HostFlow flow) const {
    return std::min(host_rates_[flow.from], host_rates_[flow.to]);
  }

  /// For each pair, the mean of its flows' figures over the trials. `figures` gives one for each flow of a trial.
  template <typename Figures>
  [[nodiscard]] Matrix pair_means(Figures figures) const {
    Matrix means(count_, std::vector<double>(count_));
    Matrix samples = means;
    for (const Trial& trial : trials_) {
      const std::vector<double> values = figures(trial);
      for (std::size_t place = 0; place < trial.flows.size(); ++place) {
        const auto [a, b] = std::minmax(trial.flows[place].from, trial.flows[place].to);
        means[a][b] += (values[place] - means[a][b]) / ++samples[a][b];
        means[b][a] = means[a][b];
      }
    }
    return means;
  }

  /// Flows are compared within their trial, because one that filled no link says nothing for any pair.
  void compare_pairs() {
    closeness_ = pair_means([&](const Trial& trial) {
      std::vector<double> kept(trial.flows.size());
      for (std::size_t place = 0; place < kept.size(); ++place) {
        kept[place] = std::min(1.0, trial.rates[place] / unhindered(trial.flows[place]));
      }
      const double mean = sum(kept) / static_cast<double>(kept.size());
      for (double& share : kept) {
        share -= mean;
      }
      return kept;
    });
  }

  /// Each host alone sends to its fastest partners, enough of them to take more than it can give.
  void time_hosts() {
    constexpr std::size_t fewest = 3;
    constexpr std::size_t most = 16;
    const Matrix speed = pair_means([](const Trial& trial) { return trial.rates; });
    for (std::size_t host = 0; host < count_; ++host) {
      std::vector<HostFlow> flows;
      double intake = 0;
      for (const std::size_t partner : others_by(speed, {host})) {
        if (flows.size() < fewest || (flows.size() < most && host_rates_[host] > 0 && intake < 4 * host_rates_[host])) {
          flows.push_back({host, partner});
          intake += host_rates_[partner];
        }
      }
      const double rough = host_rates_[host];
      host_rates_[host] = rough > 0 ? steady_rate(flows, {rough}, 2) : sum(prober_.rates(flows));
      if (host_rates_[host] <= 0) {
        throw Error(fmt::format("no data arrived from '{}' during a trial; give a longer --window", names_[host]));
      }
    }
  }

  /// The hosts outside a set, from the highest total score with its members to the lowest.
  [[nodiscard]] Hosts others_by(const Matrix& score, const Hosts& set) const {
    std::vector<double> totals(count_);
    std::vector<bool> inside(count_);
    for (const std::size_t member : set) {
      inside[member] = true;
      std::transform(totals.begin(), totals.end(), score[member].begin(), totals.begin(), std::plus<>());
    }
    Hosts others = first_hosts(count_);
    std::erase_if(others, [&](std::size_t host) { return inside[host]; });
    std::stable_sort(others.begin(), others.end(), [&](std::size_t a, std::size_t b) { return totals[a] > totals[b]; });
    return others;
  }

  /// From the smaller side of the set's border to the nearest hosts beyond, so that no farther link is in the way.
  [[nodiscard]] std::vector<HostFlow> flows_across(const Hosts& set) const {
    const Hosts senders = 2 * set.size() <= count_ ? set : others_by(closeness_, set);
    const Hosts receivers = others_by(closeness_, senders);
    const std::size_t reached = std::min(receivers.size(), 3 * senders.size());
    std::vector<HostFlow> flows;
    for (std::size_t sender = 0; sender < senders.size(); ++sender) {
      for (std::size_t turn = 0; turn < std::min<std::size_t>(3, reached); ++turn) {
        flows.push_back({senders[sender], receivers[(3 * sender + turn) % reached]});
      }
    }
    return flows;
  }

  /// Tries each set's border, and then gives a link to the set that is held back most, until none is.
  HostTree explain(const std::vector<Hosts>& sets) {
    std::vector<Suspect> suspects;
    for (const Hosts& set : sets) {
      if (set.size() > 1 && set.size() + 1 < count_) {
        Suspect& suspect = suspects.emplace_back(Suspect{.hosts = set, .flows = flows_across(set)});
        suspect.rate = sum(prober_.rates(suspect.flows));
      }
    }
    std::vector<Suspect> guilty;
    for (;;) {
      const HostTree tree = tree_of(guilty);
      std::vector<double> shares;
      shares.reserve(suspects.size());
      for (const Suspect& suspect : suspects) {
        shares.push_back(share_of_expected(suspect, tree));
      }
      const auto lowest = std::min_element(shares.begin(), shares.end());
      if (lowest == shares.end() || *lowest >= held_back) {
        break;
      }
      const auto worst = suspects.begin() + (lowest - shares.begin());
      if (worst->confirmed) {
        guilty.push_back(std::move(*worst));
        suspects.erase(worst);
      } else {
        worst->rate = steady_rate(worst->flows, {worst->rate}, 4);
        worst->confirmed = true;
      }
    }
    // A set may have been blamed for links that were found after it.
    for (std::size_t place = guilty.size(); place-- > 0;) {
      std::vector<Suspect> rest = guilty;
      rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(place));
      if (share_of_expected(guilty[place], tree_of(rest)) >= held_back) {
        guilty = std::move(rest);
      }
    }
    return tree_of(guilty);
  }

  static double share_of_expected(const Suspect& suspect, const HostTree& tree) {
    return suspect.rate / sum(tree.fair_rates(suspect.flows));
  }

  [[nodiscard]] HostTree tree_of(const std::vector<Suspect>& groups) const {
    HostTree tree(host_rates_);
    for (const Suspect& group : groups) {
      tree.add_group(group.hosts, group.rate);
    }
    return tree;
  }

  /// How far the tree is from predicting the loaded trials; on many hosts, an even sample of them.
  [[nodiscard]] double misfit(const HostTree& tree) const {
    constexpr std::size_t most_trials = 48;
    double total = 0;
    for (std::size_t place = 0; place < trials_.size(); place += 1 + trials_.size() / most_trials) {
      const Trial& trial = trials_[place];
      const std::vector<double> expected = tree.fair_rates(trial.flows);
      for (std::size_t flow = 0; flow < expected.size(); ++flow) {
        total += std::pow((trial.rates[flow] - expected[flow]) / (trial.rates[flow] + expected[flow]), 2);
      }
    }
    return total;
  }

  /// A slow host is seldom held back, so it seems close to all. Its effect on the others' flows tells where it is.
  /// Returns whether any host moved.
  bool rehome_hosts(HostTree& tree) const {
    constexpr std::size_t most_work = 1U << 18U;
    Hosts slowest_first = first_hosts(count_);
    std::stable_sort(slowest_first.begin(), slowest_first.end(),
                     [&](std::size_t a, std::size_t b) { return host_rates_[a] < host_rates_[b]; });
    slowest_first.resize(std::min(count_, most_work / (count_ * (tree.parent.size() - count_))));
    bool moved = false;
    double least = misfit(tree);
    for (const std::size_t host : slowest_first) {
      for (std::size_t home = tree.top(); home < tree.parent.size(); ++home) {
        const std::size_t before = std::exchange(tree.parent[host], home);
        if (const double tried = misfit(tree); tried < least * (1 - 0.25 / static_cast<double>(count_))) {
          least = tried;
          moved = true;
        } else {
          tree.parent[host] = before;
        }
      }
    }
    return moved;
  }

  const std::vector<std::string>& names_;
  std::size_t count_;
  Prober& prober_;
  Random random_;
  std::size_t unsteady_ = 0;
  std::vector<Trial> trials_;  // Those that load all the hosts.
  std::vector<double> host_rates_;
  Matrix closeness_;  // How much more of its hosts' own rate a pair keeps under load than others do.
};

/// For each vertex's link: the time to the nearest host beyond it, less that of the links known so far, shared equally
/// among the unknown ones. Hosts come first, then the smaller groups.
std::vector<double> link_latencies(const HostTree& tree, Prober& prober) {
  std::vector<Hosts> under;
  for (std::size_t vertex = 0; vertex < tree.parent.size(); ++vertex) {
    under.push_back(tree.hosts_under(vertex));
  }
  Hosts order = first_hosts(under.size());
  std::erase(order, tree.top());
  std::stable_sort(order.begin(), order.end(), [&](auto a, auto b) { return under[a].size() < under[b].size(); });
  std::vector<double> seconds(under.size());
  std::vector<bool> known(under.size());
  for (const std::size_t vertex : order) {
    HostFlow flow{under[vertex].front(), under[vertex].front()};
    for (std::size_t host = 0; host < tree.host_count; ++host) {
      if (!tree.is_under(host, vertex) &&
          (flow.to == flow.from || tree.route({flow.from, host}).size() < tree.route(flow).size())) {
        flow.to = host;
      }
    }
    double left = prober.latency(flow).seconds();
    double unknown = 0;
    for (const std::size_t link : tree.route(flow)) {
      // One host's noise should not be taken off its neighbours' figures.
      const bool settled = vertex > tree.top() && known[link / 2];
      left -= settled ? seconds[link / 2] : 0;
      unknown += settled ? 0 : 1;
    }
    seconds[vertex] = std::max(left, 0.0) / unknown;
    known[vertex] = true;
  }
  return seconds;
}

}  // namespace

Topology survey(const std::vector<std::string>& hostnames, Prober& prober) {
  if (hostnames.size() > most_surveyed_hosts) {
    throw Error(fmt::format("that is {} hosts, and at most {} can be measured", hostnames.size(), most_surveyed_hosts));
  }
  Topology topology;
  for (const std::string& name : hostnames) {
    topology.add_node({.id = name, .kind = NodeKind::cpu, .host = name});
  }
  if (hostnames.size() < 2) {
    topology.warn("all ranks are on one host, so there is no network to measure");
    return topology;
  }
  Survey search(hostnames, prober);
  const HostTree tree = search.run();
  if (search.was_disturbed()) {
    topology.warn("timings did not repeat, so the hosts or the network were busy; try again, or a longer --window");
  }
  const std::vector<double> latencies = link_latencies(tree, prober);
  for (std::size_t vertex = tree.top(); vertex < tree.parent.size(); ++vertex) {
    // No host's name has a slash.
    topology.add_node({.id = fmt::format("net/switch{}", vertex - tree.top()), .kind = NodeKind::switch_});
  }
  for (NodeIndex vertex = 0; vertex < tree.parent.size(); ++vertex) {
    if (vertex != tree.top()) {
      topology.add_link(vertex, static_cast<NodeIndex>(tree.parent[vertex]),
                        {.kind = LinkKind::network,
                         .bandwidth = Bandwidth(std::max(1.0, std::round(tree.rate[vertex]))),
                         .latency = Duration(latencies[vertex]),
                         .bandwidth_origin = Origin::measured,
                         .latency_origin = Origin::measured});
    }
  }
  return topology;
}

}  // namespace topoplan::read::discovery
