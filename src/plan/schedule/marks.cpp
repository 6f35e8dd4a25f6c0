#include "plan/schedule/marks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace topoplan::planner::scheduling {
namespace {

// A step that spans one cell at each end takes about four records.
constexpr std::size_t spare_records = 20'000'000;
constexpr std::size_t records_per_step = 64;

bool is_cell(CellRange span) { return span.last - span.first == 1; }
std::uint32_t middle(CellRange span) { return span.first + (span.last - span.first) / 2; }
std::array<CellRange, 2> halves_of(CellRange span) { return {{{span.first, middle(span)}, {middle(span), span.last}}}; }
bool covers(CellRange range, CellRange span) { return range.first <= span.first && span.last <= range.last; }
bool meets(CellRange range, CellRange span) { return range.first < span.last && span.first < range.last; }

}  // namespace

Waits::Waits(std::size_t steps)
    : events_(static_cast<Event>(steps)),
      most_records_(std::min<std::size_t>(spare_records + records_per_step * steps, empty / 2)) {}

void Waits::count_record() {
  if (++records_ > most_records_) {
    throw Error(fmt::format("the steps' ranges overlap in more than {} places, too many to follow", most_records_));
  }
}

void Waits::push(List& list, Event event) {
  count_record();
  entries_.push_back({event, list});
  list = static_cast<List>(entries_.size() - 1);
}

Waits::Event Waits::join(List list) {
  if (entries_[list].next != empty) {
    const Event joint = events_++;
    for (List entry = list; entry != empty; entry = entries_[entry].next) {
      pairs_.emplace_back(entries_[entry].event, joint);
    }
    entries_[list] = {joint, empty};
  }
  return entries_[list].event;
}

void Waits::wait_for(List list, Event step) {
  if (list == empty) {
    return;
  }
  const std::pair wait{join(list), step};
  if (pairs_.empty() || pairs_.back() != wait) {
    count_record();
    pairs_.push_back(wait);
  }
}

void Marks::reset(std::uint32_t cells, bool as_tree) {
  cells_.assign(cells, Waits::empty);
  branches_.assign(as_tree ? cells : 0, {});
}

/// Without the tree, each cell is a root.
template <typename Visit>
void Marks::for_each_root(CellRange range, const Visit& visit) {
  if (branches_.empty()) {
    for (std::uint32_t cell = range.first; cell < range.last; ++cell) {
      visit(CellRange{cell, cell + 1});
    }
  } else if (range.first < range.last) {
    visit(CellRange{0, static_cast<std::uint32_t>(cells_.size())});
  }
}

void Marks::add(CellRange range, Waits::Event step) {
  for_each_root(range, [&](CellRange root) { add_in(root, range, step); });
}

void Marks::clear(CellRange range) {
  for_each_root(range, [&](CellRange root) { clear_in(root, range); });
}

void Marks::hold_back(CellRange range, Waits::Event step) {
  for_each_root(range, [&](CellRange root) { hold_back_in(root, range, step); });
}

Marks::List& Marks::own(CellRange span) { return is_cell(span) ? cells_[span.first] : branches_[middle(span)].own; }

Marks::List Marks::below(CellRange span) {
  if (is_cell(span)) {
    return Waits::empty;
  }
  List& gathered = branches_[middle(span)].below;
  if (gathered == stale) {
    gathered = Waits::empty;
    for (const CellRange half : halves_of(span)) {
      for (const List list : {own(half), below(half)}) {
        if (list != Waits::empty) {
          waits_.push(gathered, waits_.join(list));
        }
      }
    }
  }
  return gathered;
}

void Marks::add_in(CellRange span, CellRange range, Waits::Event step) {
  if (covers(range, span)) {
    waits_.push(own(span), step);
    return;
  }
  branches_[middle(span)].below = stale;
  for (const CellRange half : halves_of(span)) {
    if (meets(range, half)) {
      add_in(half, range, step);
    }
  }
}

void Marks::clear_in(CellRange span, CellRange range) {
  const List marks = std::exchange(own(span), Waits::empty);
  if (is_cell(span)) {
    return;
  }
  List& gathered = branches_[middle(span)].below;
  if (marks != Waits::empty && !covers(range, span)) {
    // They stay on the cells outside the range.
    for (const CellRange half : halves_of(span)) {
      waits_.push(own(half), waits_.join(marks));
    }
  } else if (gathered == Waits::empty) {
    return;
  }
  gathered = covers(range, span) ? Waits::empty : stale;
  for (const CellRange half : halves_of(span)) {
    if (meets(range, half)) {
      clear_in(half, range);
    }
  }
}

void Marks::hold_back_in(CellRange span, CellRange range, Waits::Event step) {
  waits_.wait_for(own(span), step);
  if (covers(range, span)) {
    waits_.wait_for(below(span), step);
    return;
  }
  for (const CellRange half : halves_of(span)) {
    if (meets(range, half)) {
      hold_back_in(half, range, step);
    }
  }
}

}  // namespace topoplan::planner::scheduling
