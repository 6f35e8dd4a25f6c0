// The public captures under TOPOPLAN_SHARED_DIR, and the tables that describe them.
#pragma once

#include <gtest/gtest.h>

#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"
#include "base/words.hpp"

/// Skips a test that reads other people's captures and measurements, which the project may not carry.
#define TOPOPLAN_NEEDS_PUBLIC_DATA() \
  if (std::string_view(TOPOPLAN_SHARED_DIR).empty()) GTEST_SKIP() << "needs the public data in TOPOPLAN_SHARED_DIR"

namespace topoplan::test {

/// Skips its tests where the captures are not at hand.
class SampleTest : public testing::Test {
 protected:
  using Row = std::vector<std::string>;

  void SetUp() override { TOPOPLAN_NEEDS_PUBLIC_DATA(); }

  static std::string path(std::string_view name) { return TOPOPLAN_SHARED_DIR "/data/topologies/" + std::string(name); }

  /// The rows below a table's heading that start so. There must be some.
  static std::vector<Row> rows(std::string_view table, std::string_view prefix = "") {
    std::istringstream text(read_file(path(table)));
    std::vector<Row> found;
    std::string line;
    for (std::getline(text, line); std::getline(text, line);) {
      if (line.starts_with(prefix)) {
        const std::vector<std::string_view> fields = words::split(line, '\t');
        found.emplace_back(fields.begin(), fields.end());
      }
    }
    EXPECT_FALSE(found.empty()) << table << " has no row for " << prefix;
    return found;
  }
};

}  // namespace topoplan::test
