#include "schedule/dependencies.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "topology/interruption.hpp"

namespace topoplan {
namespace {

using Event = Dependencies::Event;
constexpr std::uint32_t none = std::numeric_limits<std::uint32_t>::max();

/// Each node's view, cut wherever one of its own steps starts or ends.
class Cells {
 public:
  explicit Cells(const Schedule& schedule) {
    NodeIndex last_node = 0;
    for (const auto& route : schedule.routes) {
      last_node = std::max({last_node, route.front(), route.back()});
    }
    cuts_.resize(last_node + 1);
    for (const Step& step : schedule.steps) {
      for (const NodeIndex node : {schedule.routes[step.route].front(), schedule.routes[step.route].back()}) {
        auto& cuts = cuts_[node];
        if (cuts.empty() || cuts.back() != step.offset + step.bytes || cuts[cuts.size() - 2] != step.offset) {
          cuts.insert(cuts.end(), {step.offset, step.offset + step.bytes});
        }
      }
    }
    for (auto& cuts : cuts_) {
      std::sort(cuts.begin(), cuts.end());
      cuts.erase(std::unique(cuts.begin(), cuts.end()), cuts.end());
      first_cell_.push_back(count_);
      count_ += cuts.size();
    }
  }

  [[nodiscard]] std::size_t count() const { return count_; }

  /// The cells of `node` that `step` covers, as a half-open interval.
  [[nodiscard]] std::pair<std::size_t, std::size_t> under(const Step& step, NodeIndex node) const {
    const auto& cuts = cuts_[node];
    const auto begin = std::lower_bound(cuts.begin(), cuts.end(), step.offset);
    const auto end = std::find(begin, cuts.end(), step.offset + step.bytes);
    return {first_cell_[node] + (begin - cuts.begin()), first_cell_[node] + (end - cuts.begin())};
  }

 private:
  std::vector<std::vector<std::uint64_t>> cuts_;
  std::vector<std::size_t> first_cell_;
  std::size_t count_ = 0;
};

/// Follows the last writers and the readers of every cell through the schedule.
class Tracker {
 public:
  explicit Tracker(const Schedule& schedule)
      : schedule_(schedule),
        cells_(schedule),
        writers_(cells_.count(), none),
        readers_(cells_.count(), none),
        events_(static_cast<Event>(schedule.steps.size())) {
    for (Event begin = 0, end = 0; begin < schedule.steps.size(); begin = end) {
      group_.clear();
      do {
        find_waits(end++);
      } while (end < schedule.steps.size() && schedule.steps[end].with_previous);
      record_group();
    }
  }

  [[nodiscard]] Event events() const { return events_; }
  [[nodiscard]] const std::vector<std::pair<Event, Event>>& waits() const { return waits_; }

 private:
  struct Entry {
    Event event;
    std::uint32_t next;
  };
  struct Access {
    Event step;
    std::pair<std::size_t, std::size_t> source;
    std::pair<std::size_t, std::size_t> target;
  };

  void find_waits(Event number) {
    const Step& step = schedule_.steps[number];
    const auto& route = schedule_.routes[step.route];
    const Access access{number, cells_.under(step, route.front()), cells_.under(step, route.back())};
    for (std::size_t cell = access.source.first; cell < access.source.second; ++cell) {
      wait_for(writers_[cell], number);
    }
    for (std::size_t cell = access.target.first; cell < access.target.second; ++cell) {
      wait_for(readers_[cell], number);
      if (step.operation == Operation::copy) {
        wait_for(writers_[cell], number);
      }
    }
    group_.push_back(access);
  }

  void record_group() {
    allow_interruption();
    for (const Access& access : group_) {
      for (std::size_t cell = access.target.first; cell < access.target.second; ++cell) {
        if (schedule_.steps[access.step].operation == Operation::copy) {
          writers_[cell] = readers_[cell] = none;
        }
        push(writers_[cell], access.step);
      }
    }
    for (const Access& access : group_) {
      for (std::size_t cell = access.source.first; cell < access.source.second; ++cell) {
        push(readers_[cell], access.step);
      }
    }
  }

  void push(std::uint32_t& list, Event event) {
    const std::size_t max_overlaps = 5'000'000 + 16 * schedule_.steps.size();
    if (entries_.size() >= max_overlaps) {
      throw Error(fmt::format("the steps' ranges overlap in more than {} places, too many to follow", max_overlaps));
    }
    entries_.push_back({event, list});
    list = static_cast<std::uint32_t>(entries_.size() - 1);
  }

  void wait_for(std::uint32_t list, Event step) {
    if (list == none) {
      return;
    }
    if (entries_[list].next != none) {
      const Event join = events_++;
      for (std::uint32_t entry = list; entry != none; entry = entries_[entry].next) {
        waits_.emplace_back(entries_[entry].event, join);
      }
      entries_[list] = {join, none};
    }
    const std::pair wait{entries_[list].event, step};
    if (waits_.empty() || waits_.back() != wait) {
      waits_.push_back(wait);
    }
  }

  const Schedule& schedule_;
  Cells cells_;
  std::vector<Entry> entries_;
  std::vector<std::uint32_t> writers_;
  std::vector<std::uint32_t> readers_;
  std::vector<Access> group_;
  std::vector<std::pair<Event, Event>> waits_;  // (earlier, later)
  Event events_;
};

}  // namespace

Dependencies::Dependencies(const Schedule& schedule) {
  const Tracker tracker(schedule);
  wait_counts_.resize(tracker.events());
  first_follower_.resize(tracker.events() + 1);
  for (const auto& [earlier, later] : tracker.waits()) {
    ++wait_counts_[later];
    ++first_follower_[earlier + 1];
  }
  std::partial_sum(first_follower_.begin(), first_follower_.end(), first_follower_.begin());
  followers_.resize(tracker.waits().size());
  std::vector<std::size_t> next = first_follower_;
  for (const auto& [earlier, later] : tracker.waits()) {
    followers_[next[earlier]++] = later;
  }
}

}  // namespace topoplan
