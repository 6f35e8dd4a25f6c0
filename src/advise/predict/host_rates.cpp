#include <algorithm>
#include <set>

#include "advise/predict/max_flow.hpp"
#include "advise/predict/rates.hpp"

namespace topoplan::advise::prediction {
namespace {

/// What packet headers leave of a PCIe link on the way to a NIC: Gen4 x16 just fills 200 Gb/s.
constexpr double pcie_payload = 0.8;

bool within(const Layers& layers, const Arc& arc, Reach reach) {
  const int cpus = (layers.kind(arc.from) == NodeKind::cpu && !layers.graph.is_rank(arc.from) ? 1 : 0) +
                   (layers.kind(arc.to) == NodeKind::cpu && !layers.graph.is_rank(arc.to) ? 1 : 0);
  return cpus <= static_cast<int>(reach);
}

/// `end_of` turns ranks into the flow's source and sink.
template <typename EndOf>
double flow_in_node(const Layers& layers, const RankGroup& node, Reach reach, const EndOf& end_of) {
  MaxFlow flow;
  for (const NodeIndex member : node.members) {
    for (const ArcIndex index : layers.graph.out(member)) {
      if (const Arc& arc = layers.graph.arc(index); within(layers, arc, reach)) {
        flow.add(end_of(arc.from), end_of(arc.to), layers.host[index] + layers.scale_up[index]);
      }
    }
  }
  return flow.solve();
}

/// A ring goes from each domain to the next. In a PCIe tree it can be ordered to cross no link twice in one direction.
void limit_ring(const Layers& layers, const RankGroup& node, const std::vector<std::uint32_t>& domains,
                Summary& summary) {
  constexpr std::size_t most_flows = 256;
  const std::size_t stride = (domains.size() + most_flows - 1) / most_flows;
  for (std::size_t place = 0; place < domains.size(); place += stride) {
    const auto end_of = [&](NodeIndex member) {
      const std::uint32_t domain = layers.domains.tier.group[member];
      if (domain == domains[place]) {
        return MaxFlow::source;
      }
      return domain == domains[(place + stride) % domains.size()] ? MaxFlow::sink : member;
    };
    for (const Reach reach : {Reach::switches, Reach::cpu, Reach::sockets}) {
      if (const double rate = flow_in_node(layers, node, reach, end_of); rate > 0) {
        summary.ring_rate = std::min(summary.ring_rate, rate);
        summary.between_domains = std::max(summary.between_domains, reach);
        break;
      }
    }
  }
}

/// Cuts the first domains off from the others: one of them, two, four and so on.
void limit_exchange(const Layers& layers, const RankGroup& node, const std::vector<std::uint32_t>& domains,
                    Summary& summary) {
  const auto count = static_cast<double>(node.ranks.size());
  for (std::size_t cut = 1; cut < domains.size(); cut *= 2) {
    const auto is_first = [&](NodeIndex rank) { return layers.domains.tier.group[rank] < domains[cut]; };
    const auto inside = static_cast<double>(std::count_if(node.ranks.begin(), node.ranks.end(), is_first));
    const double rate = flow_in_node(layers, node, Reach::sockets, [&](NodeIndex member) {
      if (!layers.graph.is_rank(member)) {
        return member;
      }
      return is_first(member) ? MaxFlow::source : MaxFlow::sink;
    });
    if (rate > 0) {
      summary.exchange_rate = std::min(summary.exchange_rate, rate * (count - 1) / (inside * (count - inside)));
    }
  }
}

double flow_to_network(const Layers& layers, const RankGroup& node, Reach reach) {
  MaxFlow flow;
  for (const NodeIndex member : node.members) {
    const NodeIndex from = layers.graph.is_rank(member) ? MaxFlow::source : member;
    for (const ArcIndex index : layers.graph.out(member)) {
      const Arc& arc = layers.graph.arc(index);
      flow.add(from, MaxFlow::sink, layers.network[index]);
      if (within(layers, arc, reach) && !layers.graph.is_rank(arc.to)) {
        // Where a NIC hangs straight on a device, the link is a sketch of the NIC's rate and no real slot.
        const bool slot = layers.pcie[index] && !(from == MaxFlow::source && layers.kind(arc.to) == NodeKind::nic);
        flow.add(from, arc.to, layers.host[index] * (slot ? pcie_payload : 1));
      }
    }
  }
  return flow.solve();
}

/// As on Grace, where GPUDirect RDMA passes the CPU unharmed.
bool has_coherent_link(const Layers& layers, NodeIndex rank) {
  const auto arcs = layers.graph.out(rank);
  return std::any_of(arcs.begin(), arcs.end(), [&](ArcIndex arc) {
    return layers.host[arc] > 0 && !layers.pcie[arc] && layers.kind(layers.graph.arc(arc).to) == NodeKind::cpu;
  });
}

}  // namespace

void limit_by_pcie(const Layers& layers, Summary& summary) {
  for (const RankGroup& node : layers.nodes.groups) {
    std::set<std::uint32_t> distinct;
    for (const NodeIndex rank : node.ranks) {
      distinct.insert(layers.domains.tier.group[rank]);
    }
    summary.most_domains = std::max(summary.most_domains, distinct.size());
    if (const std::vector<std::uint32_t> domains(distinct.begin(), distinct.end()); domains.size() > 1) {
      limit_ring(layers, node, domains, summary);
      limit_exchange(layers, node, domains, summary);
    }
  }
}

// NCCL gives each GPU its nearest NICs, so those further off add nothing unless the near ones are few.
void limit_by_nics(const Layers& layers, Summary& summary) {
  for (const RankGroup& node : layers.nodes.groups) {
    double rate = flow_to_network(layers, node, Reach::switches);
    if (const double through_cpu = flow_to_network(layers, node, Reach::cpu); rate <= through_cpu / 3) {
      rate = through_cpu > 0 ? through_cpu : flow_to_network(layers, node, Reach::sockets);
      summary.gpu_direct = summary.gpu_direct && through_cpu > 0 && has_coherent_link(layers, node.ranks.front());
    }
    summary.network_rate = std::min(summary.network_rate, rate);
  }
  summary.network_exchange_rate = summary.network_rate;
}

}  // namespace topoplan::advise::prediction
