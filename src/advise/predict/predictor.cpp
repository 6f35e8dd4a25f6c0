#include <fmt/format.h>

#include "advise/predict/fitted.hpp"
#include "advise/predict/model.hpp"
#include "topoplan/predict.hpp"

namespace topoplan {
namespace {

constexpr advise::prediction::Constants model_constants = advise::prediction::fitted_constants();
/// A judgement, for want of measurements: how much further the range reaches each way on unfitted hardware.
constexpr double unfitted_widening = 2;
constexpr std::size_t most_steady_nodes = 127;

Duration from_microseconds(double microseconds) { return Duration(microseconds * 1e-6); }

advise::prediction::Spread spread_of(const advise::prediction::Summary& summary,
                                     const advise::prediction::Estimate& estimate) {
  if (summary.nodes > 1) {
    return estimate.bound_by_latency() ? model_constants.network_latency : model_constants.network_bandwidth;
  }
  return estimate.bound_by_latency() ? model_constants.node_latency : model_constants.node_bandwidth;
}

std::vector<std::string> caveats_of(const advise::prediction::Summary& summary) {
  std::vector<std::string> caveats;
  if (summary.ranks == 1) {
    caveats.emplace_back("one rank only copies within its own memory; the model was not fitted to that");
  } else if (!summary.devices.fitted) {
    caveats.emplace_back(
        "the model was not fitted to measurements of these devices, so the prediction rests on their link bandwidth "
        "alone");
  }
  if (summary.nodes > most_steady_nodes) {
    caveats.push_back(
        fmt::format("on {} nodes, runs with the same settings can differ by a factor of two or more", summary.nodes));
  }
  return caveats;
}

}  // namespace

struct Predictor::Body {
  advise::prediction::Summary summary;
  std::vector<std::string> warnings;
};

Predictor::Predictor(const Topology& topology, std::vector<NodeIndex> ranks) {
  if (ranks.empty()) {
    ranks = topology.default_ranks();
  }
  const advise::prediction::Summary summary = advise::prediction::summarize(topology, ranks);
  body_ = std::make_shared<const Body>(Body{summary, caveats_of(summary)});
}

Prediction Predictor::predict(Collective collective, Bytes size, const PredictOptions& options) const {
  const advise::prediction::Summary& summary = body_->summary;
  const auto best = advise::prediction::fastest(model_constants, summary, collective, size, options);
  if (!best) {
    throw Error(fmt::format("NCCL does not offer {}{}{} for {} on this hardware",
                            options.algorithm ? to_string(*options.algorithm) : "",
                            options.algorithm && options.protocol ? " with " : "",
                            options.protocol ? to_string(*options.protocol) : "", to_string(collective)));
  }
  const advise::prediction::Spread spread = spread_of(summary, *best);
  const double widening = fitted() ? 1 : unfitted_widening;
  Prediction result{.time = from_microseconds(best->microseconds),
                    .low = from_microseconds(best->microseconds * spread.low / widening),
                    .high = from_microseconds(best->microseconds * spread.high * widening),
                    .limit = best->limit};
  result.algbw = size / result.time;
  result.busbw = result.algbw * bus_factor(collective, summary.ranks);
  if (advise::prediction::has_cells(summary, collective)) {
    result.algorithm = best->cell.algorithm;
    result.protocol = best->cell.protocol;
  }
  return result;
}

std::optional<Duration> Predictor::time(Collective collective, Bytes size, NcclAlgorithm algorithm,
                                        NcclProtocol protocol) const noexcept {
  const advise::prediction::Cell cell{algorithm, protocol};
  if (!advise::prediction::available(body_->summary, collective, cell)) {
    return std::nullopt;
  }
  return from_microseconds(
      advise::prediction::estimate(model_constants, body_->summary, collective, size, cell, LaunchStyle::per_gpu)
          .microseconds);
}

std::size_t Predictor::rank_count() const noexcept { return body_->summary.ranks; }
std::size_t Predictor::node_count() const noexcept { return body_->summary.nodes; }
bool Predictor::fitted() const noexcept { return body_->summary.devices.fitted && body_->summary.ranks > 1; }
const std::vector<std::string>& Predictor::warnings() const noexcept { return body_->warnings; }

Prediction predict(const Topology& topology, const PredictRequest& request) {
  return Predictor(topology, request.ranks).predict(request.collective, request.size, request.options);
}

}  // namespace topoplan
