// The inside of a grid (see grid.hpp), shared by the files that lay it out, add up its loads and unroll it.
#pragma once

#include <unordered_set>

#include "plan/collective/grid.hpp"

namespace topoplan::planner::collectives {

class Grid : public Pattern {
 public:
  Grid(const Wiring& wiring, Collective collective, std::vector<Lane> lanes, const std::vector<Dimension>& dimensions,
       bool join_shards);

  void add_loads(LinkLoads& loads) const override;
  void unroll(const Layout& layout, std::uint32_t pieces, Emitter& emitter) const override;
  [[nodiscard]] double steps(std::uint32_t pieces) const override;
  [[nodiscard]] std::uint32_t most_pieces() const override { return joins_shards_ ? 1 : Pattern::most_pieces(); }

 private:
  /// The positions that differ in one digit.
  struct Group {
    std::uint32_t lane;
    std::uint32_t base;
    std::uint32_t stride;
    std::uint32_t size;
    NodeIndex hub = absent;  // Where all its routes turn, if that is known to be one place.

    [[nodiscard]] std::uint32_t position(std::uint32_t member) const { return base + member % size * stride; }
  };

  /// Every member i sends to member i + shift the `bundles` bundles that end with that of member i - back.
  struct Round {
    std::uint32_t stage;
    std::uint32_t shift;
    std::uint32_t back;
    std::uint32_t bundles;
    double turn = 0;
  };

  struct Axis : Dimension {
    std::uint32_t stride = 1;  // Also the shards in a bundle.
    std::uint32_t first_stage = 0;
    std::uint32_t stages = 0;
    bool backwards = false;  // On reversed links a ring turns the other way, so that its mirror image follows the lane.
    std::vector<Group> groups{};

    [[nodiscard]] std::uint32_t round_count() const;
    [[nodiscard]] Round round(std::uint32_t number) const;
  };

  struct Output {
    const Layout& layout;
    std::uint32_t pieces;
    Emitter& emitter;
  };
  struct Message {
    Emitter::Route route;
    Emitter::Slot slot;
    std::uint32_t sender = absent;  // A position.
  };

  [[nodiscard]] Rank rank(const Group& group, std::uint32_t member) const {
    return lanes_[group.lane][group.position(member)];
  }
  /// Whether a run of bundles is one range.
  [[nodiscard]] bool whole_bundles() const { return !has_shards(collective_) || joins_shards_; }

  /// Calls visit(group number, member) in the order of the ranks, which is far kinder to the cache than group by group.
  template <typename Visit>
  void for_each_member(const Axis& axis, const Visit& visit) const {
    const std::uint32_t groups_in_lane = network_.rank_count() / axis.size;
    for (std::uint32_t lane = 0; lane < lanes_.size(); ++lane) {
      for (const std::uint32_t position : positions_[lane]) {
        const std::uint32_t above = position / axis.stride;
        visit(lane * groups_in_lane + above / axis.size * axis.stride + position % axis.stride, above % axis.size);
      }
    }
  }

  void form_groups(Axis& axis, const Router& outward_router);
  void find_common_hubs(Axis& axis) const;
  NodeIndex own_aggregator(const Axis& axis, const Group& group, const Router& outward_router);
  void find_path(const Group& group, std::uint32_t from, std::uint32_t to, Path& path) const;

  /// What it takes to send so many bundles to one member.
  [[nodiscard]] ArcLoad traffic(const Axis& axis, std::uint32_t bundles) const;
  void add_round(const Axis& axis, std::uint32_t shift, LinkLoads& loads) const;
  void add_in_switch(const Axis& axis, LinkLoads& loads) const;

  void unroll_rounds(const Axis& axis, const Group& group, const std::vector<std::uint32_t>& focus,
                     const Output& output) const;
  void unroll_in_switch(const Axis& axis, const Group& group, const Output& output) const;
  void send_bundles(const Group& group, std::uint32_t first, std::uint32_t count, const Message& message,
                    const Output& output) const;
  void send_positions(std::uint32_t lane, std::uint32_t first, std::uint32_t count, const Message& message,
                      const Output& output) const;
  void send_blocks(const Group& group, std::uint32_t from, std::uint32_t to, Emitter::Route route, Emitter::Slot slot,
                   const Output& output) const;

  const Network& network_;
  const Router& router_;
  Collective collective_;
  std::vector<Lane> lanes_;
  std::vector<std::vector<std::uint32_t>> positions_;  // Of each rank in each lane.
  std::vector<Axis> axes_;
  std::unordered_set<NodeIndex> aggregators_;
  bool joins_shards_ = false;  // Neighbouring shards travel as one range, which cannot then be cut into pieces.
};

}  // namespace topoplan::planner::collectives
