// A way to spread data, for any size and any number of pipelined pieces. A new algorithm is a new Pattern.
#pragma once

#include <cstdint>
#include <limits>
#include <stdexcept>
#include <string>

#include "plan/collective/emitter.hpp"
#include "plan/collective/layout.hpp"
#include "plan/collective/link_loads.hpp"

namespace topoplan::planner::collectives {

/// An algorithm that this fabric or this number of ranks does not allow. The message says why.
class Unsuited : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline constexpr const char* no_route =
    "it needs a route between two ranks that can reach each other only through a third";

/// To be mirrored into a gather, a pattern must bring each byte to each node at most once.
class Pattern {
 public:
  virtual ~Pattern() = default;

  /// Reports what it asks of the links, stage by stage. Throws Unsuited.
  virtual void add_loads(LinkLoads& loads) const = 0;
  virtual void unroll(const Layout& layout, std::uint32_t pieces, Emitter& emitter) const = 0;
  /// At most; ranges that round to nothing are left out.
  [[nodiscard]] virtual double steps(std::uint32_t pieces) const = 0;
  [[nodiscard]] virtual std::uint32_t most_pieces() const { return std::numeric_limits<std::uint32_t>::max(); }
  [[nodiscard]] virtual bool cuts_depend_on_links() const { return false; }
  /// On a uniform torus it may report the loads round one rank only, since those along each axis are all the same.
  [[nodiscard]] virtual bool samples_torus() const { return false; }
  /// What it took to build beyond its recipe's estimate, in the units of Budget.
  [[nodiscard]] virtual double search_work() const { return 0; }
  /// Its shape, where that is known only once it is built.
  [[nodiscard]] virtual std::string describe() const { return {}; }
};

}  // namespace topoplan::planner::collectives
