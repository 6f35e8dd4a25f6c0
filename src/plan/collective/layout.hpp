// How the logical vector of a collective is cut into ranges.
#pragma once

#include <cmath>
#include <cstdint>
#include <numeric>
#include <span>

#include "base/range.hpp"
#include "topoplan/schedule.hpp"

namespace topoplan::planner::collectives {

/// Cuts fall on multiples of 16 bytes or, if the size or the shard is none, of its largest power-of-two factor. So no
/// cut ever splits an element.
class Layout {
 public:
  /// `places` says which shard each rank has. If it is empty, rank r has shard r.
  Layout(Collective collective, Bytes size, std::uint64_t ranks, std::span<const std::uint32_t> places = {})
      : size_(size.count()),
        ranks_(ranks),
        places_(places),
        sharded_(has_shards(collective)),
        blocks_(collective == Collective::alltoall) {
    constexpr std::uint64_t widest = 16;
    unit_ = !sharded_ ? std::gcd(widest, size_) : size_ % ranks == 0 ? std::gcd(widest, size_ / ranks) : 1;
  }

  [[nodiscard]] Range whole() const { return {0, size_}; }

  /// Rank `number`'s shard or, for alltoall, that block.
  [[nodiscard]] Range shard(std::uint64_t number) const {
    if (sharded_ && !places_.empty()) {
      number = blocks_ ? places_[number / ranks_] * ranks_ + places_[number % ranks_] : places_[number];
    }
    return sharded_ ? Range{shard_start(size_, ranks_, number), shard_start(size_, ranks_, number + 1)}
                    : slice(whole(), number, 1, ranks_);
  }

  /// `from` and `to` run from 0 to 1.
  [[nodiscard]] Range part(Range range, double from, double to) const { return {cut(range, from), cut(range, to)}; }

  /// `count` of `total` equal parts.
  [[nodiscard]] Range slice(Range range, std::uint64_t first, std::uint64_t count, std::uint64_t total) const {
    const auto parts = static_cast<double>(total);
    return part(range, static_cast<double>(first) / parts, static_cast<double>(first + count) / parts);
  }

 private:
  [[nodiscard]] std::uint64_t cut(Range range, double fraction) const {
    const std::uint64_t units = (range.end - range.begin) / unit_;
    return range.begin + unit_ * static_cast<std::uint64_t>(std::llround(static_cast<double>(units) * fraction));
  }

  std::uint64_t size_;
  std::uint64_t ranks_;
  std::span<const std::uint32_t> places_;
  std::uint64_t unit_;
  bool sharded_;
  bool blocks_;
};

}  // namespace topoplan::planner::collectives
