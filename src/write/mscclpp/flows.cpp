#include "write/mscclpp/flows.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "topoplan/query.hpp"

namespace topoplan::write::msccl {

std::uint32_t segments_per_buffer(Collective collective, std::size_t ranks) {
  return collective == Collective::allreduce ? 1 : static_cast<std::uint32_t>(ranks);
}

std::vector<Flow> find_flows(const Schedule& schedule) {
  const std::uint64_t ranks = schedule.ranks.size();
  const std::uint64_t segment_bytes = schedule.size.count() / segments_per_buffer(schedule.collective, ranks);
  const std::uint64_t extent = schedule.size.count() * (schedule.collective == Collective::alltoall ? ranks : 1);
  std::vector<std::uint64_t> cuts;
  for (std::uint64_t cut = 0; cut <= extent; cut += segment_bytes) {
    cuts.push_back(cut);
  }
  for (const Step& step : schedule.steps) {
    cuts.insert(cuts.end(), {step.offset, step.offset + step.bytes});
  }
  std::sort(cuts.begin(), cuts.end());
  cuts.erase(std::unique(cuts.begin(), cuts.end()), cuts.end());

  std::vector<std::vector<Step>> steps(cuts.size() - 1);
  std::vector<std::size_t> last_group(steps.size());
  std::size_t group = 0;
  for (const Step& step : schedule.steps) {
    group += step.with_previous ? 0 : 1;
    std::size_t piece = std::lower_bound(cuts.begin(), cuts.end(), step.offset) - cuts.begin();
    for (; cuts[piece] < step.offset + step.bytes; ++piece) {
      steps[piece].push_back(step);
      steps[piece].back().with_previous = std::exchange(last_group[piece], group) == group;
    }
  }

  std::vector<Flow> flows;
  std::map<std::pair<std::uint32_t, std::vector<std::uint32_t>>, std::size_t> known;
  for (std::size_t piece = 0; piece < steps.size(); ++piece) {
    std::vector<std::uint32_t> hops;
    for (const Step& step : steps[piece]) {
      hops.push_back(2 * step.route + (step.operation == Operation::reduce ? 1 : 0));
    }
    std::sort(hops.begin(), hops.end());
    const auto segment = static_cast<std::uint32_t>(cuts[piece] / segment_bytes);
    const auto [entry, is_new] = known.try_emplace({segment, std::move(hops)}, flows.size());
    if (is_new) {
      flows.push_back({.segment = segment, .steps = std::move(steps[piece])});
    }
    flows[entry->second].share +=
        static_cast<double>(cuts[piece + 1] - cuts[piece]) / static_cast<double>(segment_bytes);
  }
  return flows;
}

std::vector<std::uint32_t> deal_chunks(const std::vector<Flow>& flows, std::uint32_t chunks_per_segment) {
  std::vector<std::uint32_t> chunks(flows.size());
  for (std::size_t first = 0, end = 0; first < flows.size(); first = end) {
    while (end < flows.size() && flows[end].segment == flows[first].segment) {
      ++end;
    }
    const auto owed = [&](std::size_t flow) { return flows[flow].share * chunks_per_segment - chunks[flow]; };
    for (std::uint32_t dealt = 0; dealt < chunks_per_segment; ++dealt) {
      std::size_t neediest = first;
      for (std::size_t flow = first; flow < end; ++flow) {
        neediest = owed(flow) > owed(neediest) ? flow : neediest;
      }
      ++chunks[neediest];
    }
  }
  return chunks;
}

double rounding_cost(const Topology& topology, const Schedule& schedule, const std::vector<Flow>& flows,
                     std::uint32_t chunks_per_segment) {
  struct Load {
    double exact = 0;
    double rounded = 0;
  };
  const std::vector<std::uint32_t> chunks = deal_chunks(flows, chunks_per_segment);
  std::map<std::pair<NodeIndex, NodeIndex>, Load> loads;
  for (std::size_t flow = 0; flow < flows.size(); ++flow) {
    for (const Step& step : flows[flow].steps) {
      const std::vector<NodeIndex>& route = schedule.routes[step.route];
      for (std::size_t hop = 1; hop < route.size(); ++hop) {
        Load& load = loads[{route[hop - 1], route[hop]}];
        load.exact += flows[flow].share;
        load.rounded += static_cast<double>(chunks[flow]) / chunks_per_segment;
      }
    }
  }
  Load busiest;
  for (const auto& [ends, load] : loads) {
    const double rate = link_between(topology, ends.first, ends.second).value().bandwidth.value().bytes_per_second();
    busiest = {std::max(busiest.exact, load.exact / rate), std::max(busiest.rounded, load.rounded / rate)};
  }
  return busiest.rounded / busiest.exact;
}

}  // namespace topoplan::write::msccl
