// Which island passes which bytes to which, so that every island gets every byte once and none has too much to send.
//
// Think of the data as a line from 0 to 1. In each group, every stretch of the line has one island as its holder,
// which sends it to the holders in all the subgroups but its own. A weak island holds less, or nothing, so it mostly
// has to receive. Mirrored, a holder is where a group's sum is formed.
#pragma once

#include <vector>

#include "plan/collective/cluster/group_tree.hpp"

namespace topoplan::planner::collectives::cluster {

struct Handover {
  std::uint32_t level;  ///< 0 for the outermost group.
  std::uint32_t sender;
  std::uint32_t receiver;
  double from;
  double to;
  double turn;  ///< From 0 to 1. Senders that keep this order serve different receivers at any moment.
};

class Duties {
 public:
  /// It starts where the one before ends.
  struct Stretch {
    double end;
    std::uint32_t holder;
    std::uint32_t subgroup = 0;  ///< The place of the one that the holder is in.
  };

  Duties(const Cluster& cluster, Grouping grouping, DataStart origin, std::uint32_t root_island);

  /// Who has the data at the start. Shards lie on the line island by island.
  [[nodiscard]] const std::vector<Stretch>& origins() const { return holders_[tree_.top]; }
  /// By level, the most subgroups of any group.
  [[nodiscard]] const std::vector<std::uint32_t>& widths() const { return widths_; }

  /// Handovers to one island come in runs, in which the senders of a cohort follow each other.
  template <typename Visit>
  void for_each_handover(const Visit& visit) const {
    for (std::size_t group = 0; group < holders_.size(); ++group) {
      const std::vector<std::uint32_t>& subgroups = tree_.groups[group].subgroups;
      const auto count = static_cast<std::uint32_t>(subgroups.size());
      for (std::uint32_t place = 0; place < count; ++place) {
        auto inner = holders_[subgroups[place]].begin();
        auto outer = holders_[group].begin();
        for (double from = 0; from < 1;) {
          const double to = std::min(inner->end, outer->end);
          if (inner->holder != outer->holder) {
            const std::uint32_t ahead = place - outer->subgroup + (place < outer->subgroup ? count : 0);
            visit(Handover{levels_[group], outer->holder, inner->holder, from, to, 1.0 * ahead / count});
          }
          from = to;
          inner += inner->end == to ? 1 : 0;
          outer += outer->end == to ? 1 : 0;
        }
      }
    }
  }

 private:
  struct Holding {
    double from;
    double to;
    std::uint32_t holder;
  };

  void weigh(std::uint32_t group, double weight, std::vector<std::pair<std::uint32_t, double>>& weights) const;
  [[nodiscard]] Stretch stretch(std::uint32_t group, double end, std::uint32_t holder) const;
  void assign(std::uint32_t group, const std::vector<Holding>& inherited);
  void hand_down(std::uint32_t group, std::uint32_t level);

  GroupTree tree_;
  std::vector<std::vector<Stretch>> holders_;  // By group.
  std::vector<std::uint32_t> levels_;
  std::vector<std::uint32_t> widths_;
};

}  // namespace topoplan::planner::collectives::cluster
