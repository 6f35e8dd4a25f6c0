// What a GPU runtime makes of a collective: the time of its launch, of its steps and of its bytes.
//
// `predict` and `plan` share this model. Each lays its algorithm on the real graph, which gives a Demand; the fitted
// constants (constants.hpp) turn that into a time.
#pragma once

#include <vector>

#include "plan/runtime/constants.hpp"
#include "plan/runtime/hardware.hpp"

namespace topoplan::planner::runtime {

/// Numbered as in NCCL.
enum class Protocol : std::uint8_t { ll, ll128, simple };

/// How an algorithm pipelines its chunks, which decides how long they take to fill the network.
enum class Pipeline : std::uint8_t {
  ring,
  tree,
  exchange,  ///< No chain: the hops of its Demand are the sends that a rank posts.
};

/// What one call asks of the links, whatever its algorithm.
struct Demand {
  double bytes = 0;         ///< The message's size.
  double hops = 0;          ///< The steps on its longest chain: inside nodes,
  double network_hops = 0;  ///< and between them.
  // The seconds that the busiest link of each kind needs at its nominal rate.
  double scale_up = 0;
  double in_switch = 0;  ///< To a switch that reduces or multicasts. It adds to `scale_up`, as the links are the same.
  double pcie = 0;       ///< Between the GPUs of a node.
  double network = 0;    ///< With the PCIe links on the way to it.
  Pipeline pipeline = Pipeline::ring;
};

struct Hardware {
  Devices devices{};
  Transport transport = Transport::rdma;
  bool gpu_direct = true;        ///< No CPU's PCIe root lies between the GPUs and their NICs.
  bool pcie_through_cpu = true;  ///< What GPUs send each other over PCIe passes one.
};

/// In seconds. The parts overlap, so they do not add up to the total.
struct CallTime {
  double total = 0;
  double launch = 0;
  double latency = 0;
  double inside = 0;  ///< The transfer within a node.
  double network = 0;
};

/// NCCL's rule: LL128 relies on writes of 128 bytes arriving whole, which PCIe does not promise.
bool offers(const Hardware& hardware, const Demand& demand, Protocol protocol);

/// The library passes the fitted constants, and the fit its own.
CallTime call_time(const Constants& constants, const Hardware& hardware, const Demand& demand, Protocol protocol);

const GpuConstants& gpu_constants(const Constants& constants, Generation generation);

/// The fitted model for the devices of one job.
class GpuRuntime {
 public:
  /// NCCL's MAXCHANNELS is 64, and it gives each ring or tree that it finds two of them.
  static constexpr int channels = 32;

  GpuRuntime(const Topology& topology, const std::vector<NodeIndex>& ranks);

  /// By the best protocol. Takes constant time, and is the same on every processor.
  [[nodiscard]] double seconds(const Demand& demand) const;
  [[nodiscard]] const Hardware& hardware() const { return hardware_; }

 private:
  Hardware hardware_;
};

}  // namespace topoplan::planner::runtime
