#include "base/json_writer.hpp"

#include <gtest/gtest.h>

#include <limits>
#include <nlohmann/json.hpp>

#include "topoplan/error.hpp"

namespace topoplan::test {
namespace {

TEST(JsonWriter, SpellsEachKindOfValue) {
  const auto body = [](JsonWriter& json) {
    json.object({{"units", JsonObject{{"size", Bytes(~std::uint64_t{0})}, {"rate", 25_GBps}, {"time", Duration(0.1)}}},
                 {"unknown", std::vector<std::optional<double>>{{}, std::numeric_limits<double>::infinity(), -2}},
                 {"named", Named<std::vector<int>>{{"a\"b", {}}, {"c", {-1}}}},
                 {"rows", json.rows(std::vector{"é\n", ""}, [&](const char* text) { json.value(text); })}});
  };
  EXPECT_EQ(json_text(body), R"({"units": {"size": 18446744073709551615, "rate": 25000000000, "time": 0.1}, )"
                             R"("unknown": [null, null, -2], "named": {"a\"b": [], "c": [-1]}, "rows": [
  "é\n",
  ""]})");
  EXPECT_EQ(nlohmann::json::parse(json_text(body, JsonSpacing::tight)), nlohmann::json::parse(json_text(body)));
  EXPECT_THROW(json_text([](JsonWriter& json) { json.value("\xff"); }), Error);
}

TEST(JsonWriter, LosesNothingBetweenItsBlocks) {
  std::vector<std::string> texts;
  for (std::size_t size = 1; size < 300'000; size += size / 8 + 1) {
    texts.emplace_back(size, static_cast<char>('a' + texts.size() % 26));
  }
  EXPECT_EQ(nlohmann::json::parse(json_text([&](JsonWriter& json) { json.value(texts); })), nlohmann::json(texts));
}

}  // namespace
}  // namespace topoplan::test
