#include <gtest/gtest.h>

#include "topoplan/select.hpp"

namespace topoplan {
namespace {

/// Capability 0 stands for AMD.
MscclppSetup box_of(int capability, bool nvls) {
  return {.world_size = 8,
          .ranks_per_node = 8,
          .vendor = capability == 0 ? GpuVendor::amd : GpuVendor::nvidia,
          .compute_capability = capability,
          .nvls = nvls};
}

MscclppSetup with(MscclppSetup setup, bool MscclppSetup::*flag) {
  setup.*flag = true;
  return setup;
}

/// An algorithm, and the last size that it serves.
using Band = std::pair<std::string, Bytes>;
constexpr Bytes any_size = 1024_GiB;

/// Tries the first and the last size of each band, and so both sides of each threshold.
void expect_bands(const MscclppSetup& setup, CollectiveCall call, const std::vector<Band>& bands) {
  Bytes first;
  for (const auto& [name, last] : bands) {
    const std::string whole = name.empty() ? "" : "default_" + std::string(to_string(call.collective)) + "_" + name;
    for (const Bytes size : {first, last}) {
      call.size = size;
      const MscclppChoice choice = select_mscclpp(setup, call);
      EXPECT_EQ(choice.algorithm, whole) << "at " << size.count();
      EXPECT_FALSE(choice.rule.empty());
    }
    first = last + 1_B;
  }
}

TEST(MscclppRules, Capability10WithoutSymmetricMemory) {
  for (const MscclppSetup& setup : {box_of(100, true), box_of(103, true), box_of(100, false)}) {
    expect_bands(setup, {.cumem = true},
                 {{"nvls_packet", 32_KiB}, {"packet", 2_MiB}, {"rsag", 8_MiB}, {"rsag_pipeline", any_size}});
    expect_bands(setup, {.capture = true}, {{"nvls_packet", 32_KiB}, {"packet", 2_MiB}, {"rsag_zero_copy", any_size}});
  }
}

TEST(MscclppRules, Capability10WithSymmetricMemory) {
  const MscclppSetup setup = with(box_of(100, true), &MscclppSetup::symmetric_memory);
  expect_bands(setup, {.cumem = true}, {{"nvls_packet", 32_KiB}, {"packet", 64_KiB}, {"nvls_zero_copy", any_size}});
  const std::vector<Band> copying{{"nvls_packet", 32_KiB}, {"packet", 1_MiB}, {"rsag_zero_copy", any_size}};
  expect_bands(setup, {}, copying);
  expect_bands(setup, {.type = ElementType::uint8, .cumem = true}, copying);
}

TEST(MscclppRules, WarnsOfNvlsPacketOnlyWhereNvlsIsUnusable) {
  EXPECT_TRUE(select_mscclpp(box_of(100, true), {.size = 32_KiB}).warning.empty());
  EXPECT_FALSE(select_mscclpp(box_of(100, false), {.size = 32_KiB}).warning.empty());
  EXPECT_FALSE(select_mscclpp(box_of(100, true), {.size = 32_KiB, .type = ElementType::uint8}).warning.empty());
  EXPECT_TRUE(select_mscclpp(box_of(100, false), {.size = 32_KiB + 1_B}).warning.empty());
}

TEST(MscclppRules, OtherDevicesWithNvls) {
  const std::vector<Band> copying{{"allpair_packet", 16_KiB},
                                  {"nvls_packet", 32_KiB},
                                  {"packet", 1_MiB},
                                  {"nvls_warp_pipeline", Bytes((16_MiB).count() - 1)},
                                  {"nvls_block_pipeline", any_size}};
  for (const int capability : {90, 110, 120}) {
    const MscclppSetup plain = with(box_of(capability, true), &MscclppSetup::nccl_fallback);
    const MscclppSetup symmetric = with(plain, &MscclppSetup::symmetric_memory);
    expect_bands(plain, {.cumem = true, .capture = true}, copying);
    expect_bands(symmetric, {}, copying);
    expect_bands(
        symmetric, {.cumem = true},
        {{"allpair_packet", 16_KiB}, {"nvls_packet", 32_KiB}, {"packet", 64_KiB}, {"nvls_zero_copy", any_size}});
  }
}

TEST(MscclppRules, OtherDevicesWithoutNvls) {
  const auto ending_in = [](const char* name) {
    return std::vector<Band>{{"allpair_packet", 16_KiB}, {"packet", 1_MiB}, {name, any_size}};
  };
  expect_bands(with(box_of(80, false), &MscclppSetup::symmetric_memory), {.cumem = true}, ending_in("fullmesh"));
  expect_bands(with(box_of(80, false), &MscclppSetup::nccl_fallback), {}, ending_in(""));
  expect_bands(with(box_of(0, false), &MscclppSetup::nccl_fallback), {}, ending_in("fullmesh"));
}

TEST(MscclppRules, AllgatherGoesByOneRanksInput) {
  const CollectiveCall call{.collective = Collective::allgather};
  const Bytes last = 256_MiB + 7_B;
  expect_bands(box_of(100, true), call, {{"fullmesh2", last}, {"fullmesh", any_size}});
  expect_bands(with(box_of(90, true), &MscclppSetup::nccl_fallback), call, {{"fullmesh2", last}, {"", any_size}});
  expect_bands(box_of(0, false), call, {{"fullmesh2", any_size}});
  expect_bands(with(box_of(0, false), &MscclppSetup::nccl_fallback), call, {{"fullmesh2", any_size}});
}

TEST(MscclppRules, NvlsDependsOnTheType) {
  const auto uses_nvls = [](MscclppSetup setup, std::string_view type) {
    setup.symmetric_memory = true;
    return select_mscclpp(setup, {.size = 1_GiB, .type = parse_data_type(type), .cumem = true}).algorithm ==
           "default_allreduce_nvls_zero_copy";
  };
  const auto built = [](int capability, bool nvls) { return with(box_of(capability, nvls), &MscclppSetup::fp8_nvls); };
  for (const char* type : {"uint8", "float8_e4m3b15"}) {
    EXPECT_FALSE(uses_nvls(built(100, true), type)) << type;
    EXPECT_FALSE(uses_nvls(built(0, true), type)) << type;
  }
  for (const char* type : {"float8_e4m3fn", "e4m3fnuz", "FP8-E5M2", "torch.float8_e5m2fnuz"}) {
    EXPECT_TRUE(uses_nvls(built(100, true), type)) << type;
    EXPECT_TRUE(uses_nvls(built(120, true), type)) << type;
    EXPECT_TRUE(uses_nvls(box_of(0, true), type)) << type;
    EXPECT_FALSE(uses_nvls(built(90, true), type)) << type;
    EXPECT_FALSE(uses_nvls(built(100, false), type)) << type;
    EXPECT_FALSE(uses_nvls(box_of(100, true), type)) << type;
  }
  for (const char* type : {"half", "bf16", "float32", "int32", "uint32"}) {
    EXPECT_TRUE(uses_nvls(box_of(90, true), type)) << type;
    EXPECT_FALSE(uses_nvls(box_of(90, false), type)) << type;
  }
}

TEST(MscclppRules, NothingAcrossNodesOrForOtherCollectives) {
  MscclppSetup two_nodes = box_of(90, true);
  two_nodes.ranks_per_node = 4;
  expect_bands(two_nodes, {}, {{"", any_size}});
  expect_bands(two_nodes, {.collective = Collective::allgather}, {{"", any_size}});
  for (const Collective other :
       {Collective::reducescatter, Collective::broadcast, Collective::reduce, Collective::alltoall}) {
    expect_bands(box_of(90, true), {.collective = other}, {{"", any_size}});
  }
}

TEST(MscclppRules, APlanComesFirstWhenAllOfItFits) {
  const ExecutionPlan plan{.name = "mine",
                           .collective = Collective::allgather,
                           .world_size = 8,
                           .ranks_per_node = 8,
                           .least_size = 1_MiB,
                           .most_size = 2_MiB};
  const auto matches = [](const ExecutionPlan& offered, Bytes size, bool in_place = false) {
    MscclppSetup setup = box_of(90, true);
    setup.plans = {offered};
    const CollectiveCall call{.collective = Collective::allgather, .size = size, .in_place = in_place};
    return select_mscclpp(setup, call).algorithm == "mine";
  };
  const auto changed = [&](auto member, auto value) {
    ExecutionPlan other = plan;
    other.*member = value;
    return other;
  };
  EXPECT_FALSE(matches(plan, Bytes((1_MiB).count() - 1)));
  EXPECT_TRUE(matches(plan, 1_MiB));
  EXPECT_TRUE(matches(plan, 2_MiB, true));
  EXPECT_FALSE(matches(plan, 2_MiB + 1_B));
  EXPECT_FALSE(matches(changed(&ExecutionPlan::collective, Collective::allreduce), 1_MiB));
  EXPECT_FALSE(matches(changed(&ExecutionPlan::world_size, 16U), 1_MiB));
  EXPECT_FALSE(matches(changed(&ExecutionPlan::ranks_per_node, 4U), 1_MiB));
  for (const bool in_place : {false, true}) {
    EXPECT_EQ(matches(changed(&ExecutionPlan::buffers, BufferMode::in_place), 1_MiB, in_place), in_place);
    EXPECT_EQ(matches(changed(&ExecutionPlan::buffers, BufferMode::out_of_place), 1_MiB, in_place), !in_place);
  }
}

}  // namespace
}  // namespace topoplan
