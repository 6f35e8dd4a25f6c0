#include "plan/collective/torus_alltoall.hpp"

#include <algorithm>

namespace topoplan::planner::collectives {
namespace {

/// A place on the torus, or the difference between two.
using Position = std::size_t;

/// The hops that take a part of a block to the rank at `offset`. Direction 2a is up axis a, and 2a + 1 is down it.
struct Journey {
  Position offset = 0;
  double from = 0;
  double to = 1;
  std::vector<std::uint32_t> directions{};
};

class TorusAlltoall : public Pattern {
 public:
  TorusAlltoall(const Network& network, TorusLayout torus) : network_(network), torus_(std::move(torus)) {
    Position stride = 1;
    for (const std::size_t side : torus_.sides) {
      moves_.insert(moves_.end(), {stride, stride * (side - 1)});
      stride *= side;
    }
    for_each_journey([&](const Journey& journey) {
      by_stage_.resize(std::max(by_stage_.size(), journey.directions.size()), std::vector<ArcLoad>(moves_.size()));
      for (std::size_t hop = 0; hop < journey.directions.size(); ++hop) {
        add(by_stage_[hop][journey.directions[hop]], {(journey.to - journey.from) / network.rank_count(), 1});
      }
      steps_ += static_cast<double>(journey.directions.size()) * network.rank_count();
    });
  }

  void add_loads(LinkLoads& loads) const override {
    for (std::size_t stage = 0; stage < by_stage_.size(); ++stage) {
      for (std::uint32_t direction = 0; direction < moves_.size(); ++direction) {
        loads.carry_in_stage(stage, arc(0, direction), by_stage_[stage][direction]);
      }
    }
  }

  void unroll(const Layout& layout, std::uint32_t pieces, Emitter& emitter) const override {
    const auto senders = senders_by_direction(emitter);
    for_each_journey([&](const Journey& journey) {
      Position travelled = 0;
      for (std::uint32_t hop = 0; hop < journey.directions.size(); ++hop) {
        for (const auto& [sender, route] : senders[journey.directions[hop]]) {
          const Position source = moved(sender, travelled, true);
          const Range block =
              layout.shard(rank_at(source) * torus_.nodes.size() + rank_at(moved(source, journey.offset)));
          for (std::uint32_t piece = 0; piece < pieces; ++piece) {
            const Range range = layout.slice(layout.part(block, journey.from, journey.to), piece, 1, pieces);
            // The longest journeys start first, and the short ones fill the gaps.
            const auto slack = static_cast<std::uint32_t>(by_stage_.size() - journey.directions.size());
            emitter.send(route, range, {hop, static_cast<double>(piece), 0, slack});
          }
        }
        travelled = moved(travelled, moves_[journey.directions[hop]]);
      }
    });
  }

  [[nodiscard]] double steps(std::uint32_t pieces) const override { return steps_ * pieces; }
  [[nodiscard]] bool samples_torus() const override { return true; }

 private:
  using Senders = std::vector<std::pair<Position, Emitter::Route>>;

  [[nodiscard]] Position moved(Position position, Position by, bool back = false) const {
    Position result = 0;
    Position stride = 1;
    for (const std::size_t side : torus_.sides) {
      const std::size_t distance = by / stride % side;
      result += (position / stride + (back ? side - distance : distance)) % side * stride;
      stride *= side;
    }
    return result;
  }

  [[nodiscard]] std::uint64_t rank_at(Position position) const { return network_.rank_of(torus_.nodes[position]); }
  [[nodiscard]] ArcIndex arc(Position from, std::uint32_t direction) const {
    return network_.find(torus_.nodes[from], torus_.nodes[moved(from, moves_[direction])]);
  }

  [[nodiscard]] std::vector<Senders> senders_by_direction(Emitter& emitter) const {
    std::vector<Senders> senders(moves_.size());
    for (std::uint32_t direction = 0; direction < moves_.size(); ++direction) {
      for (Position position = 0; position < torus_.nodes.size(); ++position) {
        const ArcIndex link = arc(position, direction);
        if (const Emitter::Route route = emitter.route({&link, 1}); route != absent) {
          senders[direction].emplace_back(position, route);
        }
      }
    }
    return senders;
  }

  /// Returns whether some axis has two equally short ways, of which `tie_goes_down` picks one.
  bool find_way(Journey& journey, bool tie_goes_down) const {
    const std::size_t axes = torus_.sides.size();
    const auto distance = [&](std::size_t axis) { return journey.offset / moves_[2 * axis] % torus_.sides[axis]; };
    // Journeys take turns at which axis comes first, so that all are busy in every stage.
    std::size_t first = 0;
    for (std::size_t axis = 0; axis < axes; ++axis) {
      first += distance(axis);
    }
    bool tied = false;
    journey.directions.clear();
    for (std::size_t turn = 0; turn < axes; ++turn) {
      const std::size_t axis = (first + turn) % axes;
      const std::size_t up = distance(axis);
      const std::size_t down = torus_.sides[axis] - up;
      const bool tie = up == down && up > 1;
      const bool goes_down = down < up || (tie && tie_goes_down);
      journey.directions.insert(journey.directions.end(), std::min(up, down),
                                static_cast<std::uint32_t>(2 * axis) + (goes_down ? 1 : 0));
      tied = tied || tie;
    }
    return tied;
  }

  template <typename Visit>
  void for_each_journey(const Visit& visit) const {
    for (Position offset = 1; offset < torus_.nodes.size(); ++offset) {
      Journey journey{offset};
      if (find_way(journey, true)) {
        journey.to = 0.5;
        visit(journey);
        journey = {offset, 0.5};
        find_way(journey, false);
      }
      visit(journey);
    }
  }

  const Network& network_;
  TorusLayout torus_;
  std::vector<Position> moves_;  // One hop in each direction.
  std::vector<std::vector<ArcLoad>> by_stage_;
  double steps_ = 0;
};

}  // namespace

std::shared_ptr<const Pattern> make_torus_alltoall(const Network& network, const TorusLayout& torus) {
  return std::make_shared<TorusAlltoall>(network, torus);
}

}  // namespace topoplan::planner::collectives
