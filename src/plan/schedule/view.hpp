// One node's view of a collective's vector: for each byte, the ranks whose inputs it sums.
//
// Neighbouring bytes with the same contents are always read as one piece, so a range costs O(log pieces) plus the
// pieces in it, however many steps have cut it before.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "plan/schedule/rank_sets.hpp"

namespace topoplan::planner::scheduling {

/// The bytes from `begin` up to, and without, `end`.
struct Piece {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  RankSet sum_of = no_ranks;
};

class View {
 public:
  /// Appends the pieces that tile a range, those that hold nothing included.
  void read(std::uint64_t begin, std::uint64_t end, std::vector<Piece>& pieces) const;
  /// The piece must not be empty.
  void write(const Piece& piece);

 private:
  /// It holds up to the next.
  struct Change {
    std::uint64_t offset = 0;
    RankSet sum_of = no_ranks;
  };
  /// Sorted. It starts with what is held at its own first byte, even if that is no change.
  using Block = std::vector<Change>;
  /// By the byte after their last. With a node for each change, every level of the map would miss the cache.
  using Blocks = std::map<std::uint64_t, Block>;

  void split_or_merge(Blocks::iterator block);

  Blocks blocks_;
};

}  // namespace topoplan::planner::scheduling
