#include "support/run.hpp"

namespace topoplan::test {
namespace {

TEST(DoctorCommand, ExitsZeroOnAHealthyMachine) {
  const Outcome outcome = run_topoplan({"doctor", "dgx-h100"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_TRUE(mentions(outcome.out, "no fault"));
}

TEST(DoctorCommand, ExitsOneOnAFault) {
  const Outcome outcome = run_topoplan({"doctor", "dgx1-v100", "--without", "0:3", "--json"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(mentions(outcome.out, "inactive-link"));
}

}  // namespace
}  // namespace topoplan::test
