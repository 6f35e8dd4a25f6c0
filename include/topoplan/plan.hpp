// The way to run a collective on a topology that a runtime should finish soonest, and what the links allow.
//
//   const Plan best = plan(topology, {.collective = Collective::allreduce, .size = 1_GiB});
//   std::cout << best.algorithm << " takes " << best.expected_seconds << " s; the limit is " << best.limit_seconds;
//   save_schedule(topology, best.schedule(), "steps.json");
//
// The same input gives the same plan on every run, in whatever order it lists its nodes. Clusters, even uneven and
// damaged ones, take time and memory near-linear in their links.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "topoplan/schedule.hpp"

namespace topoplan {

/// Whose overheads an expected time includes: those of a GPU runtime such as NCCL, or of an Executor over MPI and TCP.
enum class Profile : std::uint8_t { gpu, mpi };

std::string_view to_string(Profile profile);
/// Throws Error.
Profile parse_profile(std::string_view text);

/// What MPI's profile charges for each message. It is the message_cost for an ideal plan that an Executor will run.
inline constexpr Duration mpi_message_cost = 5_us;

struct PlanRequest {
  Collective collective = Collective::allreduce;
  Bytes size{};                    ///< The larger of one rank's input and output.
  std::vector<NodeIndex> ranks{};  ///< Empty for Topology::default_ranks().
  std::size_t root = 0;            ///< A place in the ranks, for broadcast and reduce.
  std::string algorithm{};         ///< One of algorithm_names(), or empty for the fastest.
  Duration message_cost = default_message_cost;
  bool aggregation = true;  ///< Whether switches that can reduce and multicast may do so.
  /// For all the planning. It is turned into an amount of work, so it is approximate and results repeat. One plan is
  /// always made, and a tenth of a second always allowed.
  Duration time_limit{10};
  /// Called during the search with the share of the limit reached so far. It may throw to give up.
  std::function<void(double)> progress{};
  bool search = true;  ///< Whether trees may be searched for over the whole fabric. That is the slow part.
  /// Keeps the plan within Schedule::max_steps if it can be, even where more steps would be clearly faster.
  bool whole_schedule = false;
  /// Chooses the plan that is fastest at nominal rates over every link, however many steps that takes.
  bool ideal = false;
  std::optional<Profile> profile{};  ///< By default MPI's if all the ranks are CPUs, and otherwise the GPU's.
};

std::vector<std::string_view> algorithm_names();

/// One algorithm's time at the size asked for.
struct Timed {
  std::string algorithm;
  std::string description;      ///< Its shape on this topology, for people.
  double seconds = 0;           ///< At the links' nominal rates.
  bool simulated = false;       ///< Step by step; otherwise `seconds` is an estimate from the links' loads.
  double expected_seconds = 0;  ///< With a runtime's overheads.
};

/// One direction between two nodes, with their parallel links added up.
struct LimitingLink {
  NodeIndex from = 0;
  NodeIndex to = 0;
  Bandwidth bandwidth{};
};

/// What a plan puts on one direction between two nodes.
struct LinkLoad {
  NodeIndex from = 0;
  NodeIndex to = 0;
  double bytes = 0;  ///< By the plan's exact shares, which its steps round to whole elements.
};

/// The time that no schedule can beat, and what sets it.
struct Limit {
  double limit_seconds = 0;
  /// The same as algbw, which does not depend on the size. Infinite if nothing has to move.
  Bandwidth limit_bandwidth{std::numeric_limits<double>::infinity()};
  std::vector<LimitingLink> bottleneck;  ///< The links that prove it.
  std::string bottleneck_reason;         ///< Why they do, for people.
  /// The hosts whose own links set the limit, if they are few. See without_hosts().
  std::vector<std::string> limiting_hosts;
};

/// Found from the cuts of the fabric, without planning. For allreduce and alltoall, plan() may prove a longer time as
/// it searches. Throws Error as plan() does.
Limit limit(const Topology& topology, const PlanRequest& request);

class Plan : public Timed, public Limit {
 public:
  Collective collective = Collective::allreduce;
  Bytes size{};
  std::size_t rank_count = 0;
  bool ideal = false;  ///< It was chosen by `seconds`, and not by `expected_seconds`.
  Profile profile = Profile::gpu;

  double load_seconds = 0;          ///< The busiest link's bytes over its bandwidth.
  std::vector<Timed> alternatives;  ///< The other algorithms that were tried, fastest first.
  bool search_cut_short = false;    ///< A longer time_limit might find a better plan.

  std::size_t depth = 0;    ///< No byte goes through a longer chain of steps.
  std::uint64_t steps = 0;  ///< Exact if `simulated`, and otherwise at most.

  /// limit_seconds / seconds, or 1 if there is nothing to do.
  [[nodiscard]] double efficiency() const;
  /// As nccl-tests defines them, from `seconds`. Zero if there is nothing to do.
  [[nodiscard]] Bandwidth algorithm_bandwidth() const;
  [[nodiscard]] Bandwidth bus_bandwidth() const;
  /// The same from `expected_seconds`.
  [[nodiscard]] Bandwidth expected_bus_bandwidth() const;

  /// Throws Error, without trying, past Schedule::max_steps or Schedule::max_size.
  [[nodiscard]] Schedule schedule() const;
  /// The steps that start or end at one rank, in the order of schedule(), found without unrolling the others.
  [[nodiscard]] Schedule schedule_for(std::size_t rank) const;
  /// The same for several ranks. It works at any size of cluster.
  [[nodiscard]] Schedule share(const std::vector<std::size_t>& ranks) const;
  /// Of every link that it uses, at any size of cluster.
  [[nodiscard]] std::vector<LinkLoad> loads() const;

 private:
  friend class Planner;
  struct Body;
  [[nodiscard]] const Body& body() const;

  std::shared_ptr<const Body> body_;
};

/// Throws Error if the request is impossible: ranks that cannot reach each other, a link of unknown bandwidth, or an
/// algorithm that this topology does not allow.
Plan plan(const Topology& topology, const PlanRequest& request);

/// The same request less the ranks on these hosts. Throws Error if that takes away the root or every rank.
PlanRequest without_hosts(const Topology& topology, PlanRequest request, const std::vector<std::string>& hosts);

/// Writes CSV with the columns from, to and bytes ("-" is standard output). Throws Error.
void save_loads(const Topology& topology, const std::vector<LinkLoad>& loads, const std::filesystem::path& file);

/// Plans one collective at many sizes, and does the work that they share only once. It refers to the topology.
class Planner {
 public:
  /// The request's size is not used.
  Planner(const Topology& topology, PlanRequest request);
  Planner(Topology&& topology, PlanRequest request) = delete;
  Planner(Planner&& other) noexcept;
  Planner& operator=(Planner&& other) noexcept;
  ~Planner();

  Plan plan(Bytes size);
  /// How much of the request's time limit is used, as that is counted.
  [[nodiscard]] Duration time_spent() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace topoplan
