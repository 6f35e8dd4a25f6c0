#include "advise/predict/model.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace topoplan::advise::prediction {
namespace {

constexpr double per_microsecond = 1e-6;
constexpr double gigabytes = 1e9;
constexpr std::size_t most_nvls_gatherers = 32;  // NCCL_MAX_NVLS_ARITY

const GpuConstants& gpu_constants(const Constants& constants, Generation generation) {
  constexpr std::array members = {&Constants::volta,     &Constants::ampere,   &Constants::hopper,
                                  &Constants::blackwell, &Constants::instinct, &Constants::other};
  return constants.*members.at(static_cast<std::size_t>(generation));
}

const TransportConstants& transport_constants(const Constants& constants, Transport transport) {
  constexpr std::array members = {&Constants::rdma, &Constants::slingshot, &Constants::efa, &Constants::first_efa,
                                  &Constants::tcp};
  return constants.*members.at(static_cast<std::size_t>(transport));
}

/// Rises from 0 to 1, and is a half at `middle`.
double saturation(double size, double middle) { return 1 - 1 / (1 + std::sqrt(size / middle)); }

/// What an algorithm costs, in microseconds, before the parts are put together.
struct Work {
  double latency = 0;
  double inside = 0;  ///< The transfer within a node.
  double network = 0;
  double overlap = 1;
  double ramp = 1;  ///< Scales the hardware's.
};

/// One call with one protocol. Rates are in bytes per microsecond.
class Call {
 public:
  Call(const Constants& constants, const Summary& summary, Collective collective, Bytes size, NcclProtocol protocol)
      : constants_(constants),
        summary_(summary),
        gpu_(gpu_constants(constants, summary.devices.generation)),
        transport_(transport_constants(constants, summary.transport)),
        collective_(collective),
        protocol_(protocol),
        size_(static_cast<double>(size.count())),
        ranks_(static_cast<double>(summary.ranks)),
        nodes_(static_cast<double>(summary.nodes)),
        in_node_(static_cast<double>(summary.most_in_node)),
        over_pcie_(summary.most_domains > 1),
        bare_hop_(over_pcie_ ? constants.pcie_hop : gpu_.hop) {
    const ProtocolConstants ll{0, 1, 0, 1, over_pcie_ ? constants.pcie_ll : gpu_.ll};
    const ProtocolConstants& wide = protocol == NcclProtocol::ll128 ? constants.ll128 : constants.simple;
    const ProtocolConstants& own = protocol == NcclProtocol::ll ? ll : wide;
    const double fullness = saturation(size_, constants.packet);
    start_ = own.start * bare_hop_;
    hop_ = own.hop * bare_hop_ * (1 + constants.hop_growth * fullness);
    network_hop_ = own.network_hop + transport_.hop * (1 + constants.network_growth * fullness);
    post_ = own.post * transport_.post;
    inside_share_ = link_share() * own.rate * per_microsecond;
    network_share_ = transport_.efficiency * (protocol == NcclProtocol::ll ? transport_.ll : own.rate) *
                     (summary.gpu_direct ? 1 : constants.without_gpu_direct) * per_microsecond;
  }

  [[nodiscard]] Work ring() const {
    const double passes = collective_ == Collective::allreduce ? 2 : 1;
    const double own_shard = collective_ == Collective::allreduce ? constants_.local_reduce : constants_.local_gather;
    const double crossings = nodes_ > 1 ? std::min(nodes_, ranks_ - 1) : 0;
    const double hops = (ranks_ - 1 - crossings) * (nodes_ > 1 ? std::max(hop_, post_) : hop_) +
                        crossings * network_hop_ * (in_node_ > 1 ? constants_.ring_crossing : 1);
    const double sent = is_rooted(collective_) ? size_ : size_ * passes * (ranks_ - 1) / ranks_;
    return {start_ + hops * (is_rooted(collective_) ? constants_.chain_hops : passes),
            (sent + (is_rooted(collective_) ? 0 : own_shard * size_ / ranks_)) / ring_rate(), sent / network_rate(),
            nodes_ > 1 ? constants_.network_ring_overlap : constants_.ring_overlap};
  }

  /// A chain within each node, and two binary trees among the nodes.
  [[nodiscard]] Work tree() const {
    return {start_ + 2 * ((in_node_ - 1) * hop_ + std::log2(nodes_) * network_hop_),
            2 * size_ / (ring_rate() * constants_.tree), tree_transfer(),
            tree_overlap(constants_.tree_overlap, constants_.pair_overlap)};
  }

  /// Each GPU sends the whole vector to the switch, and then its reduced shard.
  [[nodiscard]] Work nvls() const {
    const bool allreduce = collective_ == Collective::allreduce;
    const double crowd = std::max(1.0, in_node_ / 8);
    const NvlsConstants& own = nodes_ > 1 ? constants_.nvls_tree : constants_.nvls;
    const double rate = summary_.ring_rate * per_microsecond * gpu_.nvls * own.rate *
                        (allreduce ? 1 : constants_.nvls_gather) * std::pow(crowd, -own.crowd);
    return {bare_hop_ * (constants_.nvls_start + own.rank * in_node_) + 2 * std::log2(nodes_) * network_hop_,
            size_ * (allreduce ? 1 + 1 / in_node_ : 1) / rate, tree_transfer(),
            tree_overlap(constants_.nvls_overlap, constants_.nvls_pair_overlap), crowd};
  }

  [[nodiscard]] Work pat() const {
    return {start_ + std::log2(nodes_) * network_hop_ + ranks_ * constants_.pat_step, 0,
            size_ * (ranks_ - 1) / ranks_ / (network_rate() * constants_.pat)};
  }

  [[nodiscard]] Work alltoall() const {
    const double block = size_ / ranks_;
    const double hops = constants_.exchange_start + constants_.exchange_peer * (in_node_ - 1) +
                        constants_.exchange_simple * size_ / (size_ + constants_.exchange_size);
    const double remote = ranks_ - in_node_;
    const double share = inside_share_ * (over_pcie_ ? constants_.pcie_exchange : constants_.exchange);
    return {hops * bare_hop_ + (nodes_ > 1 ? network_hop_ + remote * constants_.exchange_post * transport_.post : 0),
            block * (in_node_ - 1 + constants_.local_gather) / (summary_.exchange_rate * share),
            block * in_node_ * remote / usable(summary_.network_exchange_rate)};
  }

  [[nodiscard]] Estimate copy() const {
    const double time = size_ / (gpu_.copy_rate * gigabytes * per_microsecond);
    return {gpu_.launch + time, time > gpu_.launch ? LimitedBy::memory : LimitedBy::launch};
  }

  [[nodiscard]] Estimate total(const Work& work) const {
    const double ramp =
        (over_pcie_ ? constants_.pcie_ramp : gpu_.ramp) * (protocol_ == NcclProtocol::ll ? constants_.ll_ramp : 1);
    const double inside = work.inside + std::sqrt(ramp * work.ramp * work.inside);
    const double transfer = std::max(inside, work.network);
    const double longer = std::max(work.latency, transfer);
    const double both =
        longer * std::pow(1 + std::pow(std::min(work.latency, transfer) / longer, work.overlap), 1 / work.overlap);
    const double start = gpu_.launch + (nodes_ > 1 ? transport_.start : 0);
    LimitedBy limit = over_pcie_ ? LimitedBy::pcie : LimitedBy::scale_up;
    if (transfer < start + work.latency) {
      limit = start > work.latency ? LimitedBy::launch : LimitedBy::latency;
    } else if (protocol_ == NcclProtocol::ll) {
      limit = LimitedBy::protocol;
    } else if (work.network > inside) {
      limit = LimitedBy::network;
    }
    return {start + both, limit};
  }

 private:
  [[nodiscard]] double link_share() const {
    if (!over_pcie_) {
      return gpu_.efficiency * (summary_.switched ? 1 : constants_.direct);
    }
    if (summary_.between_domains == Reach::switches && summary_.devices.peer_access) {
      return constants_.pcie_switch;
    }
    return constants_.pcie_cpu * (summary_.most_domains > 2 ? constants_.pcie_crowd : 1) *
           (summary_.devices.peer_access || is_rooted(collective_) ? 1 : constants_.pcie_staged);
  }

  [[nodiscard]] double ring_rate() const {
    const bool open = nodes_ > 1 && in_node_ > 1 && !over_pcie_;
    return summary_.ring_rate * inside_share_ * (open ? 1 + constants_.open_ring / (in_node_ - 1) : 1);
  }

  [[nodiscard]] double usable(double nominal) const {
    return (nodes_ > 1 ? std::min(nominal, constants_.node_network * gigabytes) : nominal) * network_share_;
  }
  [[nodiscard]] double network_rate() const { return usable(summary_.network_rate); }

  [[nodiscard]] double tree_overlap(double on_one, double on_two) const {
    if (nodes_ > 2) {
      return transport_.tree_overlap;
    }
    return nodes_ > 1 ? on_two : on_one;
  }

  /// Two nodes send each other the vector once; with more, each sends it twice.
  [[nodiscard]] double tree_transfer() const {
    return size_ * (nodes_ > 2 ? 2 / constants_.tree_network : 1) / network_rate();
  }

  const Constants& constants_;
  const Summary& summary_;
  const GpuConstants& gpu_;
  const TransportConstants& transport_;
  Collective collective_;
  NcclProtocol protocol_;
  double size_;
  double ranks_;
  double nodes_;
  double in_node_;
  bool over_pcie_;
  double bare_hop_;
  double start_ = 0;
  double hop_ = 0;
  double network_hop_ = 0;
  double post_ = 0;
  double inside_share_ = 0;
  double network_share_ = 0;
};

Work work_of(const Call& call, NcclAlgorithm algorithm) {
  switch (algorithm) {
    case NcclAlgorithm::tree:
      return call.tree();
    case NcclAlgorithm::nvls:
    case NcclAlgorithm::nvls_tree:
      return call.nvls();
    case NcclAlgorithm::pat:
      return call.pat();
    default:
      return call.ring();
  }
}

/// The GPUs wait for a thread that cannot launch as fast as they finish.
Estimate launched(Estimate result, const Constants& constants, const Summary& summary, Collective collective,
                  LaunchStyle launch) {
  const double peers = collective == Collective::alltoall ? static_cast<double>(summary.ranks - 1) : 0;
  const double floor =
      static_cast<double>(summary.most_in_host) * (constants.thread_launch + peers * constants.thread_peer_launch);
  if (launch == LaunchStyle::one_thread && summary.most_in_host > 1 && floor > result.microseconds) {
    result.microseconds = floor;
    result.limit = LimitedBy::launch;
  }
  return result;
}

}  // namespace

bool available(const Summary& summary, Collective collective, Cell cell) {
  if (!has_cells(summary, collective) ||
      (cell.protocol == NcclProtocol::ll128 &&
       !(summary.devices.ll128 && summary.most_domains == 1 && summary.gpu_direct))) {
    return false;
  }
  const bool allreduce = collective == Collective::allreduce;
  const bool gathers = collective == Collective::allgather || collective == Collective::reducescatter;
  const bool simple = cell.protocol == NcclProtocol::simple;
  switch (cell.algorithm) {
    case NcclAlgorithm::ring:
      return true;
    case NcclAlgorithm::tree:
      return allreduce;
    case NcclAlgorithm::nvls:
      return simple && summary.nvls && summary.nodes == 1 &&
             (allreduce || (gathers && summary.ranks <= most_nvls_gatherers));
    case NcclAlgorithm::nvls_tree:
      return simple && summary.nvls && summary.nodes > 1 && allreduce;
    case NcclAlgorithm::pat:
      return simple && gathers && summary.nodes == summary.ranks;
    default:
      return false;
  }
}

Estimate estimate(const Constants& constants, const Summary& summary, Collective collective, Bytes size, Cell cell,
                  LaunchStyle launch) {
  const bool cells = has_cells(summary, collective);
  const Call call(constants, summary, collective, size, cells ? cell.protocol : NcclProtocol::simple);
  Estimate result =
      summary.ranks == 1 ? call.copy() : call.total(cells ? work_of(call, cell.algorithm) : call.alltoall());
  result.cell = cell;
  return launched(result, constants, summary, collective, launch);
}

std::optional<Estimate> fastest(const Constants& constants, const Summary& summary, Collective collective, Bytes size,
                                const PredictOptions& options) {
  if (!has_cells(summary, collective)) {
    return estimate(constants, summary, collective, size, {}, options.launch);
  }
  std::optional<Estimate> best;
  for (int index = 0; index < nccl_algorithm_count * nccl_protocol_count; ++index) {
    const Cell cell{static_cast<NcclAlgorithm>(index / nccl_protocol_count),
                    static_cast<NcclProtocol>(index % nccl_protocol_count)};
    if (options.algorithm.value_or(cell.algorithm) == cell.algorithm &&
        options.protocol.value_or(cell.protocol) == cell.protocol && available(summary, collective, cell)) {
      const Estimate own = estimate(constants, summary, collective, size, cell, LaunchStyle::per_gpu);
      // On one node a tree has the ring's latency, and NCCL takes the ring.
      best = !best || own.microseconds <= best->microseconds ? own : best;
    }
  }
  return best ? std::optional(launched(*best, constants, summary, collective, options.launch)) : std::nullopt;
}

}  // namespace topoplan::advise::prediction
