#include "advise/predict/nccl_costs.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace topoplan::advise::prediction {
namespace {

using ByProtocol = std::array<double, 3>;
/// From Volta to Blackwell, on one node, two and more. In GB/s.
using Ceilings = std::array<std::array<double, 3>, 4>;

struct Latencies {
  ByProtocol start;
  ByProtocol nvlink;
  ByProtocol pcie;
  ByProtocol network;
};

constexpr Latencies ring_latencies{{6.6, 14, 8.4}, {0.6, 1.9, 3.4}, {1, 2.5, 5.7}, {2.7, 4, 14}};
constexpr Latencies tree_latencies{{6.8, 14, 8.4}, {0.6, 1.25, 4}, {1, 1.9, 4}, {5, 8.5, 14}};

constexpr Ceilings ll_in_all{{{39, 39, 20.4}, {87.7, 22.5, 19}, {141, 45, 35}, {282, 90, 70}}};
// These are for each channel.
constexpr std::array<double, 4> ring_ll128{20, 20, 36.7, 40};
constexpr Ceilings tree_ll128{{{20, 20, 20}, {20, 20, 20}, {36.7, 36.7, 29}, {55.6, 31.67, 20}}};
constexpr Ceilings tree_any{{{26.5, 18.5, 10}, {24, 23.6, 17.8}, {38.7, 41.4, 36}, {70, 42.8, 24}}};
constexpr Ceilings nvls_tree{{{}, {}, {0, 57.7, 45.5}, {0, 96, 80}}};

/// The tenths of a tree's bandwidth that NCCL expects, for each doubling of the size from 64 bytes.
constexpr std::array<std::array<int, 23>, 3> tree_tenths{{
    {10, 10, 10, 10, 9, 8, 7, 7, 7, 7, 6, 5, 4, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10},
    {10, 10, 10, 10, 10, 9, 8, 8, 8, 7, 6, 6, 6, 6, 6, 6, 8, 9, 9, 9, 9, 10, 10},
    {9, 9, 9, 9, 9, 9, 9, 8, 7, 6, 6, 5, 5, 5, 5, 6, 7, 8, 7, 7, 8, 9, 9},
}};

class Table {
 public:
  Table(const Summary& summary, Collective collective, NcclProtocol protocol)
      : summary_(summary),
        collective_(collective),
        protocol_(protocol),
        gpu_(static_cast<std::size_t>(summary.hardware.devices.generation)),
        span_(std::min<std::size_t>(summary.nodes, 3) - 1),
        ranks_(static_cast<double>(summary.ranks)),
        nodes_(static_cast<double>(summary.nodes)),
        levels_(static_cast<double>(std::bit_width(summary.nodes) - 1)),
        steps_(is_rooted(collective) ? ranks_ : (ranks_ - 1) * (collective == Collective::allreduce ? 2 : 1)),
        channels_(static_cast<double>(summary.channels.count)),
        bus_(summary.channels.total() / 1e9) {}

  [[nodiscard]] TableEntry ring() const {
    const ByProtocol rates{std::min(ll_ceiling(), bus_ / 2), std::min(bus_ * 0.92, channels_ * ring_ll128.at(gpu_)),
                           bus_};
    const double crossing = of(summary_.ranks == summary_.nodes ? tree_latencies.network : ring_latencies.network);
    const double crossings = (nodes_ - 1) * (collective_ == Collective::allreduce ? 2 : 1);
    const double hop = std::max(local(ring_latencies), nodes_ > 1 ? of({1, 1, 3}) : 0);
    const double one_hop = nodes_ > 1 ? of(ring_latencies.network) : hop;
    const double hops = is_rooted(collective_) ? one_hop : (steps_ - crossings) * hop + crossings * crossing;
    return {of(ring_latencies.start) + hops, of(rates) * ranks_ / steps_};
  }

  [[nodiscard]] TableEntry tree() const {
    // Two nodes send each other half of what passes within one, so the search raises the speed there.
    const double inside = nodes_ == 2 ? std::clamp(summary_.inside / 1e9, bus_, 2 * bus_) : bus_;
    const double bus = std::min(inside * 0.92, channels_ * ceiling(tree_any));
    const ByProtocol rates{std::min(bus / 3.8, ll_ceiling()),
                           std::min(bus * (nodes_ > 1 ? 120.0 / 128 : 7.0 / 9), channels_ * ceiling(tree_ll128)), bus};
    const double hops = (ranks_ / nodes_ - 1) * local(tree_latencies) + levels_ * of(tree_latencies.network);
    return {of(tree_latencies.start) + 2 * hops, of(rates) / 2};
  }

  [[nodiscard]] TableEntry nvls() const {
    const bool blackwell = summary_.hardware.devices.generation == runtime::Generation::blackwell;
    const auto heads = static_cast<double>(summary_.heads.count);
    const double speed = summary_.heads.speed / 1e9;
    const double inside = speed * (blackwell ? 0.74 : 0.85) * (heads - 1) / heads;
    if (collective_ != Collective::allreduce) {
      return {25, heads * inside * (ranks_ - 1) / ranks_};
    }
    // On one node, the search raises the speed beyond the node as far as its table goes.
    const double beyond = nodes_ > 1 ? std::min(speed * (nodes_ > 2 ? 1 : 2), ceiling(nvls_tree)) : blackwell ? 90 : 60;
    return {25 + 2 * levels_ * 20.9, heads * std::min(2 * inside, beyond) * ranks_ / steps_};
  }

  [[nodiscard]] TableEntry pat() const { return {8 + levels_ * 14 / 3.5 + 2.8 * ranks_, bus_ * 0.75}; }

 private:
  [[nodiscard]] double of(const ByProtocol& values) const { return values.at(static_cast<std::size_t>(protocol_)); }
  [[nodiscard]] double ceiling(const Ceilings& ceilings) const { return ceilings.at(gpu_).at(span_); }
  /// Across nodes it goes by the make of the CPU, and this is Intel's.
  [[nodiscard]] double ll_ceiling() const { return ll_in_all.at(nodes_ > 1 ? 0 : gpu_).at(span_); }
  [[nodiscard]] double local(const Latencies& latencies) const {
    return of(summary_.wiring == Wiring::pcie ? latencies.pcie : latencies.nvlink);
  }

  const Summary& summary_;
  Collective collective_;
  NcclProtocol protocol_;
  std::size_t gpu_;
  std::size_t span_;
  double ranks_;
  double nodes_;
  double levels_;
  double steps_;
  double channels_;
  double bus_;
};

}  // namespace

bool available(const Summary& summary, Collective collective, Cell cell) {
  const runtime::Demand links{.pcie = summary.ring.pcie};
  if (collective == Collective::alltoall || summary.ranks == 1 ||
      !offers(summary.hardware, links, static_cast<runtime::Protocol>(cell.protocol))) {
    return false;
  }
  const bool allreduce = collective == Collective::allreduce;
  const bool gathers = collective == Collective::allgather || collective == Collective::reducescatter;
  const bool simple = cell.protocol == NcclProtocol::simple;
  const bool nvls = simple && summary.heads.count > 1;
  switch (cell.algorithm) {
    case NcclAlgorithm::ring:
      return true;
    case NcclAlgorithm::tree:
      return allreduce;
    case NcclAlgorithm::nvls:
      return nvls && summary.nodes == 1 && (allreduce || (gathers && summary.ranks <= summary.heads.count));
    case NcclAlgorithm::nvls_tree:
      return nvls && summary.nodes > 1 && allreduce;
    case NcclAlgorithm::pat:
      return simple && gathers && summary.nodes == summary.ranks;
    default:
      return false;
  }
}

TableEntry table_entry(const Summary& summary, Collective collective, Cell cell) {
  const Table table(summary, collective, cell.protocol);
  switch (cell.algorithm) {
    case NcclAlgorithm::ring:
      return table.ring();
    case NcclAlgorithm::tree:
      return table.tree();
    case NcclAlgorithm::pat:
      return table.pat();
    default:
      return table.nvls();
  }
}

double nccl_cost(const Summary& summary, Collective collective, Bytes size, Cell cell) {
  TableEntry entry = table_entry(summary, collective, cell);
  const auto& tenths = tree_tenths.at(static_cast<std::size_t>(cell.protocol));
  if (const std::size_t doublings = std::bit_width(size.count() >> 7U);
      cell.algorithm == NcclAlgorithm::tree && doublings < tenths.size()) {
    entry.gigabytes *= tenths.at(doublings) / 10.0;
  }
  if (cell.algorithm == NcclAlgorithm::ring && cell.protocol == NcclProtocol::simple && summary.nodes > 1 &&
      collective == Collective::allreduce && size.count() / (2 * summary.channels.count * summary.ranks) >= 64) {
    entry.microseconds *= summary.hardware.devices.generation == runtime::Generation::volta ? 1.9 : 1.4;
  }
  return entry.microseconds + static_cast<double>(size.count()) / (1000 * entry.gigabytes);
}

}  // namespace topoplan::advise::prediction
