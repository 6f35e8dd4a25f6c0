#include <fmt/format.h>
#include <gtest/gtest.h>

#include "advise/predict/summary.hpp"
#include "topoplan/damage.hpp"
#include "topoplan/io.hpp"
#include "topoplan/plan.hpp"
#include "topoplan/routes.hpp"

namespace topoplan::test {
namespace {

/// What all the rings carry together, in GB/s, if `ring`, `predict` and `plan` agree on it.
double agreed_ring_rate(const Topology& box) {
  const std::vector<NodeIndex> ranks = box.default_ranks();
  const Rings rings = best_rings(box, ranks);
  const double rate = rings.bandwidth_each.bytes_per_second() * static_cast<double>(rings.side_by_side.size());
  EXPECT_NEAR(advise::prediction::summarize(box, {ranks}).ring.scale_up * rate, 1, 1e-9);
  const Plan planned = plan(box, {.collective = Collective::allgather, .size = 1_GiB, .algorithm = "ring"});
  EXPECT_NEAR(
      (1_GiB / Duration(planned.load_seconds)).bytes_per_second() * bus_factor(planned.collective, ranks.size()) / rate,
      1, 1e-9);
  return rate / 1e9;
}

TEST(Rings, AreTheSameForEveryCommandWhicheverLinksOfADgx1AreDead) {
  const Topology box = load("dgx1-v100");
  EXPECT_EQ(agreed_ring_rate(box), 150);
  for (const Link& link : box.links()) {
    if (link.kind == LinkKind::nvlink) {
      const std::string ends = fmt::format("{}:{}", box.nodes()[link.from].id, box.nodes()[link.to].id);
      SCOPED_TRACE(ends);
      EXPECT_EQ(agreed_ring_rate(damaged(box, {.without = {ends}})), 25 * (6 - link.count));
    }
  }
}

TEST(Rings, FillAFullMeshForEveryCommand) { EXPECT_EQ(agreed_ring_rate(load("mi300x")), 7 * 64); }

}  // namespace
}  // namespace topoplan::test
