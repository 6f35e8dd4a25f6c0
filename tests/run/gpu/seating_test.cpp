#include "run/gpu/seating.hpp"

#include <gtest/gtest.h>

#include "topoplan/io.hpp"

namespace topoplan::test {
namespace {

using Gpus = std::vector<int>;

Gpus seats(const Topology& topology, const std::vector<NodeIndex>& ranks, std::size_t gpus) {
  return run::gpu::seat_on_gpus(topology, ranks, std::vector<run::gpu::LocalGpu>(gpus, {"", "0000:ff:00.0"})).gpus;
}

TEST(GpuSeating, TrustsAddressesOverOrdinals) {
  Topology box;
  box.add_node({.id = "a", .kind = NodeKind::cuda, .ordinal = 0, .bus_id = "0000:3b:00.0"});
  box.add_node({.id = "b", .kind = NodeKind::cuda, .ordinal = 1, .bus_id = "0000:af:00.0"});
  const std::vector<run::gpu::LocalGpu> gpus{{"", "0000:af:00.0"}, {"", "0000:18:00.0"}, {"", "0000:3b:00.0"}};
  EXPECT_EQ(run::gpu::seat_on_gpus(box, box.default_ranks(), gpus).gpus, (Gpus{2, 0}));
}

TEST(GpuSeating, GoesByOrdinalThenInOrderThenShares) {
  const Topology box = load("dgx-h100");
  const std::vector<NodeIndex> some{box.index("gpu5"), box.index("gpu2")};
  EXPECT_EQ(seats(box, some, 8), (Gpus{5, 2}));
  EXPECT_EQ(seats(box, some, 4), (Gpus{0, 1}));
  EXPECT_EQ(seats(box, box.default_ranks(), 3), (Gpus{0, 0, 0, 1, 1, 1, 2, 2}));
}

}  // namespace
}  // namespace topoplan::test
