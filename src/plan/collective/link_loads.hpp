// What a pattern asks of the links, condensed so that its time at any size follows in a few operations.
#pragma once

#include <exception>
#include <span>
#include <vector>

#include "model/graph/network.hpp"
#include "plan/collective/layers.hpp"

namespace topoplan::planner::collectives {

struct ArcLoad {
  double share = 0;     ///< Of the collective's size.
  double messages = 0;  ///< For each piece.
  double once = 0;      ///< Further messages, however many pieces there are.

  [[nodiscard]] ArcLoad times(double factor) const { return {share * factor, messages * factor, once * factor}; }
};

inline void add(ArcLoad& sum, const ArcLoad& more) {
  sum = {sum.share + more.share, sum.messages + more.messages, sum.once + more.once};
}

/// The busiest of some arcs.
class BusiestArc {
 public:
  void include(const ArcLoad& traffic, double capacity);
  void scale(const ArcLoad& factors);

  [[nodiscard]] double seconds_per_byte() const { return by_bytes_.share; }
  /// How long it is busy with all the pieces.
  [[nodiscard]] double seconds(double size, double pieces, double message_cost) const;

 private:
  // The two extremes and the link that has most of both, with their shares divided by their capacities.
  ArcLoad by_bytes_;
  ArcLoad by_messages_;
  ArcLoad by_both_;
};

/// Transfers that need only what earlier stages have brought.
struct Stage {
  /// Accounts for one message's way along `path`.
  void include_trip(const Network& network, std::span<const ArcIndex> path, double share);

  BusiestArc busiest;
  double latency = 0;
  double further_hops = 0;      ///< Beyond the narrowest one.
  double further_per_byte = 0;  ///< The time that a message spends on those.
  std::uint32_t repeats = 1;
  // What some of its routes do.
  bool crosses_network = false;
  bool ends_at_switch = false;   ///< Inside a domain, where that reduces or multicasts.
  bool takes_side_path = false;  ///< Between two ranks of one domain, by other links than the domain's.
};

/// A pattern needs more work than it is allowed.
class OutOfTime : public std::exception {};

class LinkLoads {
 public:
  /// From now on, carry() throws OutOfTime once work() passes `most`. Each path counts as `per_route`, besides its
  /// arcs.
  void allow(double most, double per_route) {
    work_ = 0;
    most_work_ = most;
    work_per_route_ = per_route;
  }
  /// In the units of Budget.
  [[nodiscard]] double work() const { return work_; }

  /// Starts afresh. On a large network, using one LinkLoads again is much quicker than making another.
  void restart(const Network& network, const Layers& layers);

  /// Adds to the current stage.
  void carry(std::span<const ArcIndex> path, const ArcLoad& traffic);
  void trip(std::span<const ArcIndex> path, double share) { trip_in(open_, path, share); }
  /// The same for a stage that the pattern keeps itself.
  void trip_in(Stage& stage, std::span<const ArcIndex> path, double share) const;
  /// Both carry() and trip(), for messages of equal size.
  void send(std::span<const ArcIndex> path, double share, double messages) {
    carry(path, {share, messages});
    trip(path, share / messages);
  }
  void end_stage() { end_stages({{1, 1, 1}}); }
  /// The current stage is the model for several, each of which multiplies it by one of `scales`.
  void end_stages(const std::vector<ArcLoad>& scales, std::uint32_t repeats = 1);

  /// For a pattern that does not go stage by stage: all that one arc carries in one stage.
  void carry_in_stage(std::size_t stage, ArcIndex arc, const ArcLoad& traffic);
  /// For a pattern that works out its stages itself: those, and what an arc carries in them all.
  void add_stages(const std::vector<Stage>& stages) { stages_.insert(stages_.end(), stages.begin(), stages.end()); }
  void carry_in_all(ArcIndex arc, const ArcLoad& traffic) { accounts_[arc].total.add(traffic); }

  [[nodiscard]] const std::vector<Stage>& stages() const { return stages_; }
  [[nodiscard]] ArcLoad total(ArcIndex arc) const { return accounts_[arc].total.traffic(); }

 private:
  /// Compact, because on a large network the time goes into fetching these.
  struct Sum {
    double share = 0;
    float messages = 0;
    float once = 0;

    void add(const ArcLoad& more) {
      *this = {share + more.share, messages + static_cast<float>(more.messages), once + static_cast<float>(more.once)};
    }
    [[nodiscard]] ArcLoad traffic() const { return {share, messages, once}; }
  };
  struct Account {
    Sum stage;
    Sum total;
  };

  const Network* network_ = nullptr;
  const Layers* layers_ = nullptr;
  std::vector<Account> accounts_;
  std::vector<ArcIndex> used_;
  double work_ = 0;
  double most_work_ = infinity;
  double work_per_route_ = 0;
  Stage open_;
  std::vector<Stage> stages_;
};

}  // namespace topoplan::planner::collectives
