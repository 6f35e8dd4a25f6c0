#include "topoplan/groups.hpp"

#include "support/run.hpp"
#include "topoplan/error.hpp"

namespace topoplan::test {
namespace {

using Places = std::vector<std::vector<std::size_t>>;

TEST(Groups, FollowTheirRules) {
  EXPECT_EQ(parse_groups("mod:2", 5), (Places{{0, 2, 4}, {1, 3}}));
  EXPECT_EQ(parse_groups(" DIV : 2", 5), (Places{{0, 1}, {2, 3}, {4}}));
  EXPECT_EQ(parse_groups("3,0; 1-3", 5), (Places{{3, 0}, {1, 2, 3}}));
}

TEST(Groups, NameWhatIsWrong) {
  const std::vector<std::pair<std::string, std::string>> cases{{"", "group 0 is empty"},
                                                               {"0,1;", "group 1 is empty"},
                                                               {"mod:0", "from 1 to"},
                                                               {"div:5", "number of ranks, 4, not '5'"},
                                                               {"mod:-1", "not '-1'"},
                                                               {"and:1", "'and:1' is not a rank"},
                                                               {"0,,1", "'' is not a rank"},
                                                               {"0,4", "'4' is not among the 4 ranks"},
                                                               {"3-1", "'3-1' is not among"},
                                                               {"0-18446744073709551615", "is not among"},
                                                               {"0;1-3,2", "group 1 has rank 2 twice"}};
  for (const auto& [text, cause] : cases) {
    try {
      parse_groups(text, 4);
      ADD_FAILURE() << text;
    } catch (const Error& error) {
      EXPECT_TRUE(mentions(error.what(), cause));
    }
  }
}

}  // namespace
}  // namespace topoplan::test
