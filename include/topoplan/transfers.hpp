// Routes and times for a batch of copies between devices, so that the last one finishes soonest.
//
//   const TransferPlan best = plan_transfers(box, load_transfers(box, "copies.csv"));
//   std::cout << to_string(best.time) << ", and at least " << to_string(best.limit) << '\n';
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "topoplan/topology.hpp"

namespace topoplan {

struct TransferRequest {
  NodeIndex from = 0;
  NodeIndex to = 0;
  Bytes size{};
};

/// The part of a transfer that takes one route. From the transfer's start it uses `rate` of every link on the route
/// for size / rate, and it has arrived the route's latency after that.
struct Stream {
  std::vector<NodeIndex> route;  ///< With both ends.
  Bytes size{};
  Bandwidth rate{};
};

struct TimedTransfer {
  Duration start{};
  Duration finish{};
  std::vector<Stream> streams{};  ///< None if there is nothing to move.
  TransferRequest request{};
};

struct TransferPlan {
  std::vector<TimedTransfer> transfers;  ///< In the order given.
  Duration time{};
  Duration limit{};  ///< No routes and no order finish sooner.
  /// Of plain copies: each whole on its own best route, with no relays. None if a transfer has no such route.
  std::optional<Duration> plain_time{};
};

enum class Relaying : std::uint8_t {
  allowed,
  forbidden,  ///< Routes pass only nodes that forward, such as switches and NICs. A transfer may still take several.
};

/// Reads a table of from, to and bytes ("-" is standard input) that names devices by ordinal or id. Throws Error.
std::vector<TransferRequest> load_transfers(const Topology& topology, const std::filesystem::path& file);

/// The transfers' ends and the `relays` may pass data on; with no `relays`, all default ranks may. The same input gives
/// the same plan. Throws Error if an end is no device or cannot be reached, or a needed bandwidth is unknown.
TransferPlan plan_transfers(const Topology& topology, std::span<const TransferRequest> transfers,
                            std::span<const NodeIndex> relays = {}, Relaying relaying = Relaying::allowed);

}  // namespace topoplan
