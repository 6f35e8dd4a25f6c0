#pragma once

#include <gtest/gtest.h>

#include <set>
#include <string>

#include "topoplan/benchmark_log.hpp"

namespace topoplan::test {

using LogChecks = std::set<std::string>;

inline LogDiagnosis diagnosed(const Topology& topology, const std::string& log) {
  return diagnose_log(topology, parse_benchmark_log(log).front());
}

/// A fault's name ends in "!".
inline LogChecks checks_of(const Topology& topology, const std::string& log) {
  LogChecks checks;
  for (const Finding& finding : diagnosed(topology, log).findings) {
    EXPECT_FALSE(finding.evidence.empty() || finding.cost.empty() || finding.fix.empty()) << finding.check;
    checks.insert(finding.check + (finding.severity == Severity::fault ? "!" : ""));
  }
  return checks;
}

}  // namespace topoplan::test
