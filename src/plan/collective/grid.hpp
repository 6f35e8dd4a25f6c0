// Ranks on a grid, which exchange along one dimension after another. Rings, direct exchange, halving and doubling and
// the hierarchical algorithms are all grids. Nothing is stored for pairs of ranks, so it suits any number of them.
//
// A position's first digit is that of the first dimension. Before its turn, a dimension's members each hold a bundle:
// the shards of the positions that differ from theirs only in earlier dimensions. For n members and a bundle of b
// bytes:
//
//   exchange    stages        each member sends
//   direct      1             n - 1 messages of b
//   ring        n - 1         n - 1 messages of b
//   doubling    ceil(log2 n)  b, 2b, 4b, ..., (n - 1) b in all
//   in_switch   2             b, which the switch multicasts; in the first dimension the switch itself holds the sum
#pragma once

#include <memory>
#include <vector>

#include "plan/collective/fabric.hpp"
#include "plan/collective/pattern.hpp"

namespace topoplan::planner::collectives {

enum class Exchange : std::uint8_t { direct, ring, doubling, in_switch };

struct Dimension {
  std::uint32_t size;
  Exchange exchange;
};

/// The rank at each position. Lanes run side by side, each with an equal part of the data.
using Lane = std::vector<Rank>;

/// Alltoall takes only direct exchanges, and only allreduce takes in_switch. Throws Unsuited.
/// With `join_shards`, for one lane in the order of the shards, a bundle travels as one message and is not pipelined.
std::shared_ptr<const Pattern> make_grid(const Wiring& wiring, Collective collective, std::vector<Lane> lanes,
                                         const std::vector<Dimension>& dimensions, bool join_shards = false);

/// The lane in which the first dimension joins the ranks farthest apart in `nested`, and the last joins neighbours.
Lane outermost_first(const std::vector<Rank>& nested, const std::vector<Dimension>& dimensions);

}  // namespace topoplan::planner::collectives
