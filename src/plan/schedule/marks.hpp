// The two structures behind Dependencies: the waits found so far, and the steps that have touched each cell of a view.
#pragma once

#include <cstdint>
#include <deque>
#include <limits>
#include <utility>
#include <vector>

#include "plan/schedule/dependencies.hpp"

namespace topoplan::planner::scheduling {

/// A growing graph of waits, and lists of events that a step can wait for as one.
class Waits {
 public:
  using Event = Dependencies::Event;
  using List = std::uint32_t;
  static constexpr List empty = std::numeric_limits<List>::max();

  explicit Waits(std::size_t steps);

  /// Throws Error if the graph outgrows its limit.
  void push(List& list, Event event);
  /// The one event that is done when all of the list are. The list must not be empty.
  Event join(List list);
  void wait_for(List list, Event step);
  /// Ends the life of every list.
  void drop_lists() { entries_.clear(); }

  [[nodiscard]] Event events() const { return events_; }
  /// (earlier, later)
  [[nodiscard]] const std::deque<std::pair<Event, Event>>& pairs() const { return pairs_; }

 private:
  struct Entry {
    Event event;
    List next;
  };

  void count_record();

  std::vector<Entry> entries_;
  std::deque<std::pair<Event, Event>> pairs_;
  Event events_;
  std::size_t records_ = 0;
  std::size_t most_records_;
};

/// From `first` up to, and without, `last`.
struct CellRange {
  std::uint32_t first = 0;
  std::uint32_t last = 0;
};

/// A set of steps for each cell of a view. A call costs the cells in its range or, as a segment tree, O(log cells).
class Marks {
 public:
  explicit Marks(Waits& waits) : waits_(waits) {}

  void reset(std::uint32_t cells, bool as_tree);
  void add(CellRange range, Waits::Event step);
  void clear(CellRange range);
  /// Makes the step wait for all that mark a cell in the range.
  void hold_back(CellRange range, Waits::Event step);

 private:
  using List = Waits::List;
  static constexpr List stale = Waits::empty - 1;

  /// Of a span of two or more cells.
  struct Branch {
    List own = Waits::empty;    ///< The marks on the whole span.
    List below = Waits::empty;  ///< Those on its parts, or `stale` if they must be gathered again.
  };

  template <typename Visit>
  void for_each_root(CellRange range, const Visit& visit);
  List& own(CellRange span);
  List below(CellRange span);
  void add_in(CellRange span, CellRange range, Waits::Event step);
  void clear_in(CellRange span, CellRange range);
  void hold_back_in(CellRange span, CellRange range, Waits::Event step);

  Waits& waits_;
  std::vector<List> cells_;
  std::vector<Branch> branches_;  ///< By the cell at which the span is halved. Empty unless this is a tree.
};

}  // namespace topoplan::planner::scheduling
