// The script `check`, over the stand-in's programs.
#include <fmt/format.h>

#include <filesystem>

#include "support/run.hpp"
#include "support/scratch.hpp"

namespace topoplan::test {
namespace {

namespace fs = std::filesystem;

/// The made-up machine stands for `local`. The long tests, which run elsewhere, become one short one.
Outcome check_machine(const std::string& machine, const std::string& setting = "_=") {
  Scratch scratch;
  const auto write_program = [&](const std::string& name, const std::string& body) {
    fs::create_directories(fs::path(scratch.path(name)).parent_path());
    fs::permissions(scratch.write(name, "#!/usr/bin/env bash\n" + body), fs::perms::owner_all);
  };
  write_program("bin/topoplan", fmt::format(R"([[ $2 == line:2 && $FAKE_GPUS == dgx-* ]] && FAKE_GPUS=line:1
[[ $1 == measure ]] && set -- "$@" --topology local --window 1ms
exec '{}' "${{@/#local/$FAKE_GPUS}}")",
                                            TOPOPLAN_ON_FAKE_GPUS));
  write_program("tests/cuda-tests", fmt::format(R"(short=${{1/Gpu[KS]*/GpuSchedules.RunNothingAndOneRank}}
exec '{}' "$short" "$2")",
                                                fs::read_symlink("/proc/self/exe").string()));
  return run_program({"env", "FAKE_GPUS=" + machine, setting, "TMPDIR=" + scratch.path(""),
                      std::string(TOPOPLAN_TESTS_DIR) + "/run/cuda/check", scratch.path(""), "256KiB"});
}

TEST(GpuCheck, PassesWhatRanAndFailsWhatDidNot) {
  const Outcome outcome = check_machine("dgx-h100");
  for (const char* line : {"kernels      pass     1 passed\n", "reduce rate  pass ", "NCCL         pass ",
                           "allreduce    pass ", " and NCCL took ", "measure      pass ", "doctor       pass "}) {
    EXPECT_TRUE(mentions(outcome.out, line));
  }
  // The stand-in's program lacks the tests of NVIDIA's own libraries.
  EXPECT_TRUE(mentions(outcome.out, "tuner        FAIL     0 passed\n"));
  EXPECT_EQ(outcome.status, 1);
}

TEST(GpuCheck, FailsOnWrongResults) {
  const Outcome outcome = check_machine("dgx-h100", "FAKE_GPUS_LOSE_WORK=1");
  for (const char* line :
       {"kernels      FAIL     failed: GpuSchedules.RunNothingAndOneRank\n",
        "reduce rate  FAIL     warning: at 256 KiB, the result has 65536 wrong elements\n", "allreduce    FAIL"}) {
    EXPECT_TRUE(mentions(outcome.out, line));
  }
}

TEST(GpuCheck, StopsAtOnceWithoutADriver) { EXPECT_TRUE(refused(check_machine("no-driver"), "no NVIDIA driver")); }

}  // namespace
}  // namespace topoplan::test
