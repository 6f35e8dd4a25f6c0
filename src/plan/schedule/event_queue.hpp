// The simulator's future, as a radix heap: since time never runs backwards, an entry is only ever sorted as finely as
// its distance from the present requires. Each is moved at most once for each digit of a time, and mostly twice.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <vector>

namespace topoplan::planner::scheduling {

/// Gives its entries back by their member `order`, least first. Those that come in order cost O(1), others O(log n).
template <typename Entry>
class OrderedQueue {
 public:
  [[nodiscard]] bool empty() const { return run_.empty() && heap_.empty(); }

  void push(const Entry& entry) {
    if (run_.empty() || run_.back().order <= entry.order) {
      run_.push_back(entry);
    } else {
      heap_.push_back(entry);
      std::push_heap(heap_.begin(), heap_.end(), Later());
    }
  }

  /// Takes all the entries at once. The queue must be empty.
  void refill(std::vector<Entry>& entries) {
    run_.swap(entries);
    if (!std::is_sorted(run_.rbegin(), run_.rend(), Later())) {
      std::sort(run_.rbegin(), run_.rend(), Later());
    }
  }

  Entry pop() {
    if (run_.empty() || (!heap_.empty() && heap_.front().order < run_[taken_].order)) {
      std::pop_heap(heap_.begin(), heap_.end(), Later());
      const Entry entry = heap_.back();
      heap_.pop_back();
      return entry;
    }
    const Entry entry = run_[taken_++];
    if (4 * taken_ > 3 * run_.size()) {
      run_.erase(run_.begin(), run_.begin() + static_cast<std::ptrdiff_t>(taken_));
      taken_ = 0;
    }
    return entry;
  }

 private:
  struct Later {
    bool operator()(const Entry& a, const Entry& b) const { return a.order > b.order; }
  };

  std::vector<Entry> run_;  // Sorted.
  std::size_t taken_ = 0;   // From the front of the run.
  std::vector<Entry> heap_;
};

/// Gives its entries back by their member `time` and, at equal times, by `order`. Time starts at 0.
template <typename Entry>
class EventQueue {
 public:
  [[nodiscard]] bool empty() const { return present_.empty() && used_places_ == 0; }
  /// The time of the last entry given back.
  [[nodiscard]] double now() const { return now_; }

  void push(const Entry& entry) {
    if (entry.time > now_) {
      file(entry);
    } else {
      present_.push(entry);
    }
  }

  Entry pop() {
    if (present_.empty()) {
      advance();
    }
    return present_.pop();
  }

 private:
  static constexpr unsigned digit_bits = 6;
  static constexpr std::size_t digits = std::size_t{1} << digit_bits;
  static constexpr std::size_t places = 64 / digit_bits + 1;

  /// By the highest digit in which its time differs from the present. Positive doubles sort as their bits do.
  void file(const Entry& entry) {
    const auto bits = std::bit_cast<std::uint64_t>(entry.time);
    const unsigned place = (63U - std::countl_zero(bits ^ std::bit_cast<std::uint64_t>(now_))) / digit_bits;
    const std::size_t digit = (bits >> (place * digit_bits)) % digits;
    buckets_[place * digits + digit].push_back(entry);
    used_digits_[place] |= std::uint64_t{1} << digit;
    used_places_ |= 1U << place;
  }

  /// Moves on to the least time in the first bucket. The bucket's later entries go to lower places.
  void advance() {
    const unsigned place = std::countr_zero(used_places_);
    std::uint64_t& used = used_digits_[place];
    std::vector<Entry>& bucket = buckets_[place * digits + std::countr_zero(used)];
    used &= used - 1;
    used_places_ &= used == 0 ? used_places_ - 1 : used_places_;
    now_ = bucket.front().time;
    for (const Entry& entry : bucket) {
      now_ = std::min(now_, entry.time);
    }
    for (const Entry& entry : bucket) {
      if (entry.time > now_) {
        file(entry);
      } else {
        due_.push_back(entry);
      }
    }
    bucket.clear();
    present_.refill(due_);
  }

  double now_ = 0;
  OrderedQueue<Entry> present_;
  std::vector<Entry> due_;
  std::vector<std::vector<Entry>> buckets_{places * digits};
  std::array<std::uint64_t, places> used_digits_{};  // A bit for each bucket that has entries.
  unsigned used_places_ = 0;
};

}  // namespace topoplan::planner::scheduling
