#include "model/host_names.hpp"

#include <gtest/gtest.h>

#include <map>

namespace topoplan::test {
namespace {

TEST(HostNames, TakeTheClosestFit) {
  HostNames names;
  NodeIndex next = 0;
  for (const char* host : {"n1", "N1", "n10.lab.org", "twin.east.org", "twin.west.org", "10.0.0.7", "n2"}) {
    names.add(host, next++);
  }
  const std::map<std::string, std::vector<NodeIndex>> fits{{"n1", {0}},
                                                           {"N1", {1}},
                                                           {"N10", {2}},
                                                           {"n10.lab", {2}},
                                                           {"n10.ib.lab.org", {2}},
                                                           {"twin", {3, 4}},
                                                           {"twin.West", {4}},
                                                           {"twin.north", {3, 4}},
                                                           {"n10.east.org", {}},
                                                           {"10.0.0.7", {5}},
                                                           {"10.0.0.8", {}},
                                                           {"N2.lab.org", {6}},
                                                           {"n", {}},
                                                           {"", {}}};
  for (const auto& [name, hosts] : fits) {
    EXPECT_EQ(names.matches(name), hosts) << name;
    EXPECT_EQ(names.find(name).has_value(), hosts.size() == 1) << name;
  }
}

}  // namespace
}  // namespace topoplan::test
