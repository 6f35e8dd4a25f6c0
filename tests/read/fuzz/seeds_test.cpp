// The seeds, and the findings kept among them, go through the fuzzer's target in every build.
#include <gtest/gtest.h>

#include <filesystem>
#include <vector>

#include "base/files.hpp"
#include "read/fuzz/target.hpp"

namespace topoplan::test {
namespace {

TEST(FuzzSeeds, AreReadOrRefusedWhereverTheyAreCut) {
  std::size_t seeds = 0;
  for (const auto& entry : std::filesystem::directory_iterator(TOPOPLAN_TESTS_DIR "/read/fuzz/seeds")) {
    const std::string text = read_file(entry.path().native());
    for (std::size_t cut = 0; cut < text.size(); cut += 1 + text.size() / 50) {
      const std::vector<std::uint8_t> bytes(text.begin(), text.end() - static_cast<std::ptrdiff_t>(cut));
      EXPECT_NO_THROW(LLVMFuzzerTestOneInput(bytes.data(), bytes.size())) << entry.path() << " less " << cut;
    }
    ++seeds;
  }
  EXPECT_GT(seeds, 0);
}

}  // namespace
}  // namespace topoplan::test
