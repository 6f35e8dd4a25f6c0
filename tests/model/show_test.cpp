#include <algorithm>

#include "support/run.hpp"

namespace topoplan::test {
namespace {

TEST(Show, JsonCountsTheWholeTopologyOrTheSelection) {
  EXPECT_TRUE(mentions(run_topoplan({"show", "dgx-h100", "--nodes", "3", "--json"}).out,
                       R"({"accelerators": 24, "hosts": 3, "nics": 24, "class": "cluster", "warnings": [])"));
  EXPECT_TRUE(mentions(run_topoplan({"show", "dgx1-v100", "--nodes", "3", "--devices", "8-11", "--json"}).out,
                       R"({"accelerators": 4, "hosts": 1, "nics": 4, "class": "full-mesh")"));
}

TEST(Show, TellsUnknownFromAbsent) {
  const std::string file = R"({"format": "topoplan-topology", "version": 1,
    "nodes": [{"id": "a", "kind": "cuda"}, {"id": "b", "kind": "cuda"}, {"id": "c", "kind": "cuda"}],
    "links": [{"from": "a", "to": "b", "kind": "nvlink"},
              {"from": "b", "to": "c", "kind": "nvlink", "bandwidth": "25GB/s", "directed": true}]})";
  const std::string text = run_topoplan({"show", "-"}, file).out;
  EXPECT_TRUE(mentions(text, "3 accelerators on 1 host with 0 NICs; class line"));
  EXPECT_TRUE(mentions(text, "  a  0  .  ?   -\n  b  1  ?  .  25\n  c  2  -  -   .\n"));
  EXPECT_TRUE(mentions(run_topoplan({"show", "-", "--json"}, file).out,
                       "[[null, null, 0], [null, null, 25000000000], [0, 0, null]]"));
}

TEST(Show, AClusterFitsOneScreen) {
  const std::string text = run_topoplan({"show", "dgx-h100", "--nodes", "128"}).out;
  EXPECT_LE(std::count(text.begin(), text.end(), '\n'), 40);
  EXPECT_TRUE(mentions(text, "the first 8 of 1024"));
  EXPECT_TRUE(mentions(text, "From node0/gpu0 to node127/gpu7: link bandwidth 50 GB/s"));
}

}  // namespace
}  // namespace topoplan::test
