#include "base/json_reader.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "topoplan/error.hpp"

namespace topoplan::test {
namespace {

// No slip of one letter can make two keys of an object alike, which only our reader would refuse.
constexpr std::string_view json_sample = R"({"format": "sample", "version": 1, "list": [
 {"numbers": [0, 10, -0, -12, 1.5, 0.25e2, 1E-3, 2e+10, 18446744073709551615, 18446744073709551616, 1e308]},
 ["", "plain", "a\"b\\", "\u00e9\ud83d\ude00\n", "é"], [[], {}, [{"deep": [true]}]],
 true, false, null, {"k\u0065y": "value", "other": 7}, "last"
]}
)";

bool holds_the_same(const JsonValue& ours, const nlohmann::json& theirs) {
  if (theirs.is_object()) {
    return ours.members().size() == theirs.size() && std::ranges::all_of(ours.members(), [&](const JsonValue& member) {
             return holds_the_same(member, theirs.at(member.key()));
           });
  }
  if (theirs.is_array()) {
    return std::equal(ours.elements().begin(), ours.elements().end(), theirs.begin(), theirs.end(), holds_the_same);
  }
  if (theirs.is_number()) {
    return ours.number() == theirs.get<double>() && (!theirs.is_number_unsigned() || theirs == ours.whole());
  }
  return theirs.is_null() ? ours.is_null() : theirs.is_string() ? theirs == ours.string() : theirs == ours.boolean();
}

TEST(JsonReader, AgreesWithNlohmannOnEverySlipOfOneLetter) {
  constexpr std::string_view letters = "\"\\{}[],:-+.01eEtu \n\r\t\x01\x7f\xc3";
  std::array<int, 2> seen{};
  const auto compare = [&](const std::string& text) {
    const auto theirs = nlohmann::json::parse(text, nullptr, false);
    ++seen[theirs.is_discarded() ? 0 : 1];
    if (theirs.is_discarded()) {
      EXPECT_THROW(parse_json(text), Error) << text;
    } else {
      EXPECT_TRUE(holds_the_same(parse_json(text), theirs)) << text;
    }
  };
  for (std::size_t place = 0; place < json_sample.size(); ++place) {
    compare(std::string(json_sample.substr(0, place)));
    compare(std::string(json_sample).erase(place, 1));
    for (const char letter : letters) {
      compare(std::string(json_sample).insert(place, 1, letter));
      compare(std::string(json_sample).replace(place, 1, 1, letter));
    }
  }
  EXPECT_GT(std::min(seen[0], seen[1]), 1000);
}

TEST(JsonReader, StreamsLineByLineAndKeepsNothingOfTheElementBefore) {
  const nlohmann::json expected = nlohmann::json::parse(json_sample).at("list");
  std::string_view rest = json_sample;
  const auto next_line = [&] {
    const std::string_view line = rest.substr(0, rest.find('\n') + 1);
    rest.remove_prefix(line.size());
    return line;
  };
  std::vector<std::uint32_t> lines;
  const auto take = [&](const JsonValue& element) {
    EXPECT_TRUE(holds_the_same(element, expected.at(lines.size()))) << lines.size();
    lines.push_back(element.line());
  };
  read_json(next_line, {.name = "sample", .version = 1}, {{"list", take}});
  EXPECT_EQ(lines, (std::vector<std::uint32_t>{2, 3, 3, 4, 4, 4, 4, 4}));
}

}  // namespace
}  // namespace topoplan::test
