#include <fmt/format.h>

#include <algorithm>

#include "topoplan/select.hpp"

namespace topoplan {
namespace {

/// NCCL's switches sum no type of one byte.
bool type_rules_out_nvls(const CollectiveCall& call) {
  return call.collective != Collective::allgather &&
         (call.type == ElementType::int8 || call.type == ElementType::uint8 || is_fp8(call.type));
}

/// Above 8 ranks NCCL runs FP8 on a ring only as a last resort, since a long chain of sums loses precision. It passes
/// allgather and broadcast on as plain bytes.
bool avoids_ring(const Predictor& predictor, const CollectiveCall& call) {
  return is_fp8(call.type) && predictor.rank_count() > 8 && call.collective != Collective::allgather &&
         call.collective != Collective::broadcast;
}

template <typename Visit>
void for_each_offer(const Predictor& predictor, const CollectiveCall& call, bool allow_nvls, Visit visit) {
  if (predictor.rank_count() == 1) {
    return;
  }
  const bool nvls = allow_nvls && !type_rules_out_nvls(call);
  for (int cell = 0; cell < nccl_algorithm_count * nccl_protocol_count; ++cell) {
    const auto algorithm = static_cast<NcclAlgorithm>(cell / nccl_protocol_count);
    const auto protocol = static_cast<NcclProtocol>(cell % nccl_protocol_count);
    const auto time = predictor.time(call.collective, call.size, algorithm, protocol);
    if (time && (nvls || (algorithm != NcclAlgorithm::nvls && algorithm != NcclAlgorithm::nvls_tree))) {
      visit(NcclChoice{algorithm, protocol, *time});
    }
  }
}

struct IsPreferred {
  bool ring_last = false;

  bool operator()(const NcclChoice& a, const NcclChoice& b) const {
    return std::pair(ring_last && a.algorithm == NcclAlgorithm::ring, a.time) <
           std::pair(ring_last && b.algorithm == NcclAlgorithm::ring, b.time);
  }
};

std::string nccl_reason(const std::vector<NcclChoice>& ranking) {
  const NcclChoice& best = ranking.front();
  std::string reason = fmt::format("{} with {} should take {}", to_string(best.algorithm), to_string(best.protocol),
                                   to_string(best.time));
  if (ranking.size() == 1) {
    return reason + ", and NCCL offers nothing else here";
  }
  const NcclChoice& next = ranking[1];
  return fmt::format("{}; of the {} choices that NCCL offers here, the next is {} with {} at {}", reason,
                     ranking.size(), to_string(next.algorithm), to_string(next.protocol), to_string(next.time));
}

}  // namespace

std::optional<NcclChoice> select_nccl(const Predictor& predictor, const CollectiveCall& call,
                                      bool allow_nvls) noexcept {
  const IsPreferred is_preferred{avoids_ring(predictor, call)};
  std::optional<NcclChoice> best;
  for_each_offer(predictor, call, allow_nvls, [&](const NcclChoice& offer) {
    if (!best || is_preferred(offer, *best)) {
      best = offer;
    }
  });
  return best;
}

Selection explain_nccl(const Predictor& predictor, const CollectiveCall& call, bool allow_nvls) {
  Selection selection{.warnings = predictor.warnings()};
  for_each_offer(predictor, call, allow_nvls, [&](const NcclChoice& offer) { selection.ranking.push_back(offer); });
  if (selection.ranking.empty()) {
    selection.reason = predictor.rank_count() == 1
                           ? "one rank only copies, so NCCL has no algorithm to choose"
                           : "NCCL runs this collective as sends and receives, so it has no algorithm to choose";
    return selection;
  }
  const IsPreferred is_preferred{avoids_ring(predictor, call)};
  std::stable_sort(selection.ranking.begin(), selection.ranking.end(), is_preferred);
  const NcclAlgorithm best = selection.ranking.front().algorithm;
  selection.algorithm = to_string(best);
  selection.reason = nccl_reason(selection.ranking);
  if (type_rules_out_nvls(call)) {
    selection.reason += fmt::format("; NVLS cannot sum {}", to_string(call.type));
  }
  if (is_preferred.ring_last && best != NcclAlgorithm::ring) {
    selection.reason += "; above 8 ranks NCCL keeps FP8 off Ring, for precision";
  }
  return selection;
}

}  // namespace topoplan
