#include <gtest/gtest.h>

#include <cstdlib>
#include <new>

#include "topoplan/cluster.hpp"
#include "topoplan/io.hpp"
#include "topoplan/select.hpp"

namespace {
thread_local std::size_t allocations = 0;
}  // namespace

void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  return std::malloc(bytes);
}

void* operator new(std::size_t bytes) {
  if (void* memory = operator new(bytes, std::nothrow)) {
    return memory;
  }
  throw std::bad_alloc();
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

namespace topoplan {
namespace {

TEST(HotPath, AllocatesNothing) {
  const std::size_t at_start = allocations;
  for (const auto& [preset, nodes] :
       {std::pair("dgx-h100", 1), std::pair("dgx-b200", 1), std::pair("mi300x", 1), std::pair("dgx-h100", 4)}) {
    const Topology topology = nodes == 1 ? load(preset) : replicate(load(preset), nodes);
    MscclppSetup setup = mscclpp_setup(topology, topology.default_ranks());
    setup.plans.push_back({.name = "a name too long to be stored within the string itself",
                           .world_size = 8,
                           .ranks_per_node = 8,
                           .most_size = 1_KiB});
    const Predictor predictor(topology);

    std::size_t answers = 0;
    const std::size_t before = allocations;
    for (unsigned variant = 0; variant < 6 * 32; ++variant) {
      setup.symmetric_memory = (variant & 1U) != 0;
      setup.nccl_fallback = (variant & 2U) != 0;
      for (Bytes size = 1_B; size <= 4_GiB; size = size * 2) {
        const CollectiveCall call{.collective = static_cast<Collective>(variant / 32),
                                  .size = size,
                                  .type = (variant & 4U) != 0 ? ElementType::float8_e5m2 : ElementType::float16,
                                  .cumem = (variant & 8U) != 0,
                                  .capture = (variant & 16U) != 0};
        answers += select_mscclpp(setup, call).algorithm.empty() ? 0 : 1;
        answers += select_nccl(predictor, call) ? 1 : 0;
      }
    }
    EXPECT_EQ(allocations, before) << preset;
    EXPECT_GT(answers, 0U);
  }
  EXPECT_GT(allocations, at_start) << "the counter must see what loading a topology allocates";
}

}  // namespace
}  // namespace topoplan
