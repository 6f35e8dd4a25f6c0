#include <algorithm>
#include <map>
#include <unordered_map>

#include "advise/predict/max_flow.hpp"
#include "advise/predict/rates.hpp"
#include "model/graph/rings.hpp"

namespace topoplan::advise::prediction {
namespace {

/// NCCL's search finds at most this many rings, and then doubles them.
constexpr std::size_t most_rings = 16;

struct DomainRates {
  double ring = 0;
  double exchange = 0;
  bool switched = false;
};

/// What each rank can send to all, as far as the cut between the first and the second half of the ranks goes.
double halves_exchange_rate(const Layers& layers, const RankGroup& domain, double& cut) {
  const std::size_t count = domain.ranks.size();
  const std::size_t half = count / 2;
  MaxFlow flow;
  for (std::size_t place = 0; place < count; ++place) {
    place < half ? flow.add(MaxFlow::source, domain.ranks[place], infinity)
                 : flow.add(domain.ranks[place], MaxFlow::sink, infinity);
  }
  for (const NodeIndex member : domain.members) {
    for (const ArcIndex arc : layers.graph.out(member)) {
      flow.add(member, layers.graph.arc(arc).to, layers.scale_up[arc]);
    }
  }
  cut = flow.solve();
  return cut * static_cast<double>(count - 1) / static_cast<double>(half * (count - half));
}

/// 0 if no ring passes only direct links.
double rate_of_rings(const Layers& layers, const RankGroup& domain) {
  const Network& graph = layers.graph;
  std::vector<Rank> members;
  for (const NodeIndex node : domain.ranks) {
    members.push_back(graph.rank_of(node));
  }
  const std::vector<Ring> rings = find_rings(graph, members, most_rings);
  std::unordered_map<ArcIndex, int> uses;
  double each = rings.empty() ? 0 : infinity;
  for (const Ring& ring : rings) {
    for (std::size_t place = 0; place < ring.size(); ++place) {
      const ArcIndex arc = graph.find(graph.ranks()[ring[place]], graph.ranks()[ring[(place + 1) % ring.size()]]);
      each = std::min(each, layers.scale_up[arc] / ++uses[arc]);
    }
  }
  return each * static_cast<double>(rings.size());
}

DomainRates rates_of(const Layers& layers, const RankGroup& domain) {
  const std::size_t peers = domain.ranks.size() - 1;
  DomainRates rates{.ring = infinity, .switched = true};
  double narrowest = infinity;
  double widest = 0;
  bool full_mesh = true;
  for (const NodeIndex rank : domain.ranks) {
    double total = 0;
    std::size_t neighbours = 0;
    bool switched = false;
    for (const ArcIndex arc : layers.graph.out(rank)) {
      if (const double rate = layers.scale_up[arc]; rate > 0) {
        const NodeIndex peer = layers.graph.arc(arc).to;
        total += rate;
        narrowest = std::min(narrowest, rate);
        widest = std::max(widest, rate);
        neighbours += layers.graph.is_rank(peer) ? 1 : 0;
        switched = switched || layers.kind(peer) == NodeKind::switch_;
      }
    }
    rates.ring = total > 0 ? std::min(rates.ring, total) : rates.ring;
    rates.switched = rates.switched && switched;
    full_mesh = full_mesh && neighbours == peers;
  }
  double cut = 0;
  rates.exchange = std::min(rates.ring, halves_exchange_rate(layers, domain, cut));
  rates.ring = std::min(rates.ring, cut);
  if (!rates.switched && !(full_mesh && narrowest == widest)) {
    // Without a ring of its own, one runs there and back along the links that there are.
    rates.ring = std::max(rate_of_rings(layers, domain), narrowest);
    // NCCL sends to a neighbour over their own link alone, and to the others through one relay.
    rates.exchange = std::min(rates.exchange, full_mesh ? narrowest * static_cast<double>(peers) : rates.ring / 2);
  }
  return rates;
}

/// Equal for domains that are wired alike and whose nodes are in the same order.
std::vector<double> wiring_of(const Layers& layers, const RankGroup& domain, std::vector<std::size_t>& place) {
  for (std::size_t at = 0; at < domain.members.size(); ++at) {
    place[domain.members[at]] = at;
  }
  std::vector<double> wiring;
  for (const NodeIndex rank : domain.ranks) {
    wiring.push_back(static_cast<double>(place[rank]));
  }
  for (const NodeIndex member : domain.members) {
    wiring.push_back(-1 - static_cast<int>(layers.kind(member)));
    for (const ArcIndex arc : layers.graph.out(member)) {
      if (layers.scale_up[arc] > 0) {
        wiring.insert(wiring.end(), {static_cast<double>(place[layers.graph.arc(arc).to]), layers.scale_up[arc]});
      }
    }
  }
  return wiring;
}

}  // namespace

void limit_by_domains(const Layers& layers, Summary& summary) {
  std::map<std::vector<double>, DomainRates> known;
  std::vector<std::size_t> place(layers.graph.node_count());
  for (const RankGroup& domain : layers.domains.groups) {
    if (domain.ranks.size() == 1) {
      summary.nvls = false;
      continue;
    }
    const auto [entry, fresh] = known.try_emplace(wiring_of(layers, domain, place));
    DomainRates& rates = entry->second;
    if (fresh) {
      rates = rates_of(layers, domain);
    }
    summary.ring_rate = std::min(summary.ring_rate, rates.ring);
    summary.exchange_rate = std::min(summary.exchange_rate, rates.exchange);
    summary.switched = summary.switched && rates.switched;
  }
}

}  // namespace topoplan::advise::prediction
