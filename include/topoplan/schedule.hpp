// A collective as a list of steps, each of which moves one range of bytes along one route.
//
// Every rank has its own view of one logical vector of `size` bytes. Shard r, rank r's part, starts at byte
// ceil(r * size / ranks). For alltoall the vector is ranks * size long, and its block i * ranks + j, cut by the same
// rule, goes from rank i to rank j; an uneven one lists its blocks. The result is that of running the steps in order;
// they overlap wherever the data allows, and where they compete for a link the earlier one goes first.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "topoplan/collective.hpp"
#include "topoplan/topology.hpp"
#include "topoplan/traffic.hpp"

namespace topoplan {

enum class Operation : std::uint8_t { copy, reduce };

/// Takes a range of the view at its route's first node, and overwrites or combines into the same range at the last.
struct Step {
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  std::uint32_t route = 0;  ///< Its place in Schedule::routes.
  Operation operation = Operation::copy;
  bool with_previous = false;  ///< Joins the group of the step before. A group reads everything before it writes.

  bool operator==(const Step&) const = default;
};

/// Node indices are those of the topology that the schedule was planned or read for.
struct Schedule {
  static constexpr std::uint64_t max_steps = 10'000'000;
  static constexpr Bytes max_size{std::uint64_t{1} << 44U};

  Collective collective = Collective::allreduce;
  Bytes size{};
  std::size_t root = 0;  ///< A place in `ranks`.
  std::vector<NodeIndex> ranks{};
  std::vector<std::vector<NodeIndex>> routes{};
  std::vector<Step> steps{};
  /// Of an uneven alltoall: its vector is these blocks, one after another. They are sorted by sender and then by
  /// receiver, which are places in `ranks`, and a pair that is left out sends nothing.
  std::vector<Traffic> blocks{};
};

/// How long each message holds each link on its route, beyond the time of its bytes, unless the caller says otherwise.
inline constexpr Duration default_message_cost = 20_ns;

struct Verdict {
  bool valid = false;
  std::string fault{};                ///< Why it is not valid.
  std::optional<std::size_t> step{};  ///< The first wrong step; none if the steps are legal but leave the wrong result.
  Duration time{};                    ///< Simulated, if valid.
};

/// Proves that the schedule computes its collective on this topology, or finds the first fault. Steps count from 0.
/// Takes O(steps log steps). Throws Error past max_steps or max_size, or if the steps' ranges span more than
/// 16 * steps + 5,000,000 different partial sums in all.
Verdict verify(const Topology& topology, const Schedule& schedule, Duration message_cost = default_message_cost);

/// The same for a schedule file ("-" is standard input). A step that no Schedule can hold, such as one with an unknown
/// operation or node, is a wrong step like any other. Throws Error if the file is malformed or a rank is unknown.
Verdict verify_file(const Topology& topology, const std::filesystem::path& file,
                    Duration message_cost = default_message_cost);

/// Reads a schedule file without verifying it. Throws Error if it is malformed or has a step that no Schedule can hold.
Schedule load_schedule(const Topology& topology, const std::filesystem::path& file);
/// Writes a schedule file ("-" is standard output). If that fails, or the file would pass 2 GiB, it throws Error and
/// leaves an existing file whole.
void save_schedule(const Topology& topology, const Schedule& schedule, const std::filesystem::path& file);

}  // namespace topoplan
