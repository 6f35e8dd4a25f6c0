// What nccl-tests (or rccl-tests) should print on a topology.
//
//   const Topology cluster = replicate(load("dgx-h100"), 4);
//   const Predictor predictor(cluster, cluster.default_ranks());
//   const Prediction large = predictor.predict(Collective::allreduce, 1_GiB);  // large.busbw, large.algorithm
//
// docs/internals/prediction.md describes the model and its measured error.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "topoplan/benchmark_run.hpp"
#include "topoplan/schedule.hpp"
#include "topoplan/topology.hpp"

namespace topoplan {

/// Both are numbered as in NCCL.
enum class NcclAlgorithm : std::uint8_t { tree, ring, collnet_direct, collnet_chain, nvls, nvls_tree, pat };
enum class NcclProtocol : std::uint8_t { ll, ll128, simple };
inline constexpr int nccl_algorithm_count = 7;
inline constexpr int nccl_protocol_count = 3;

/// What takes most of a predicted time.
enum class LimitedBy : std::uint8_t { launch, latency, scale_up, pcie, network, protocol, memory };

/// As NCCL_ALGO and NCCL_PROTO spell them: "NVLSTree", "LL128".
std::string_view to_string(NcclAlgorithm algorithm);
std::string_view to_string(NcclProtocol protocol);
/// Such as "one-thread" and "scale-up".
std::string_view to_string(LaunchStyle launch);
std::string_view to_string(LimitedBy limit);
/// These ignore letter case, '-' and '_'. They throw Error.
NcclAlgorithm parse_nccl_algorithm(std::string_view text);
NcclProtocol parse_nccl_protocol(std::string_view text);
LaunchStyle parse_launch_style(std::string_view text);

struct PredictOptions {
  std::optional<NcclAlgorithm> algorithm{};  ///< As if forced by NCCL_ALGO.
  std::optional<NcclProtocol> protocol{};    ///< As if forced by NCCL_PROTO.
  LaunchStyle launch = LaunchStyle::per_gpu;
};

struct Prediction {
  Duration time{};
  Duration low{};  ///< About nine in ten measurements of healthy machines lie from `low` to `high`.
  Duration high{};
  Bandwidth algbw{};
  Bandwidth busbw{};
  /// Neither is set for alltoall or for one rank, where NCCL has no such choice.
  std::optional<NcclAlgorithm> algorithm{};
  std::optional<NcclProtocol> protocol{};
  LimitedBy limit = LimitedBy::latency;
};

/// Reduces the graph once to a few figures, and keeps no reference to it. The const calls take constant time, allocate
/// only to throw, and may run in several threads at once.
class Predictor {
 public:
  /// No ranks means Topology::default_ranks(). Throws Error if they are not distinct devices, cannot reach each other,
  /// or depend on a link of unknown bandwidth.
  explicit Predictor(const Topology& topology, std::vector<NodeIndex> ranks = {});

  /// With the fastest algorithm and protocol that the options allow. Throws Error if they allow none.
  [[nodiscard]] Prediction predict(Collective collective, Bytes size, const PredictOptions& options = {}) const;
  /// One cell of NCCL's cost table, or nothing where NCCL does not offer it by default on this hardware.
  [[nodiscard]] std::optional<Duration> time(Collective collective, Bytes size, NcclAlgorithm algorithm,
                                             NcclProtocol protocol) const noexcept;

  [[nodiscard]] std::size_t rank_count() const noexcept;
  /// What NCCL counts as nodes: hosts, or NVLink domains where those span hosts.
  [[nodiscard]] std::size_t node_count() const noexcept;
  /// False where no sweep of such hardware was in the fit. The range is then wider, and a warning says so.
  [[nodiscard]] bool fitted() const noexcept;
  /// What the model had to assume.
  [[nodiscard]] const std::vector<std::string>& warnings() const noexcept;

 private:
  struct Body;
  std::shared_ptr<const Body> body_;
};

struct PredictRequest {
  Collective collective = Collective::allreduce;
  Bytes size{};
  std::vector<NodeIndex> ranks{};  ///< Empty for Topology::default_ranks().
  PredictOptions options{};
};

Prediction predict(const Topology& topology, const PredictRequest& request);

}  // namespace topoplan
