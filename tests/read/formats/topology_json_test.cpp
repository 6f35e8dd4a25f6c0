#include <random>

#include "read/formats/helpers.hpp"
#include "topoplan/presets.hpp"

namespace topoplan::test {
namespace {

constexpr std::string_view small = R"({"format": "topoplan-topology", "version": 1,
 "nodes": [{"id": "a", "kind": "cuda", "memory": "80GiB"},
           {"id": "b", "kind": "switch", "aggregates": true}],
 "links": [{"from": "a", "to": "b", "kind": "nvlink",
            "bandwidth": "400Gb/s", "latency": "1.5us", "directed": true}]})";

Topology random_topology(std::mt19937& random) {
  const auto below = [&](int count) { return static_cast<int>(random() % count); };
  const auto figure = [&](double most) { return std::uniform_real_distribution(most / 1e9, most)(random); };
  const auto maybe = [&](auto value) { return below(2) == 0 ? std::optional(value) : std::nullopt; };
  const std::vector<std::string> texts = {"", "plain", "\"q\" \\ \n\t", "\u00e9\u4e2d", std::string("a\0b", 3)};
  Topology topology;
  const int nodes = 2 + below(5);
  for (int number = 0; number < nodes; ++number) {
    const auto kind = static_cast<NodeKind>(below(9));
    topology.add_node({std::to_string(number) + texts[below(5)], kind, texts[below(5)], maybe(below(9)),
                       texts[below(5)], maybe(Bytes(~std::uint64_t{0} - below(9))), maybe(figure(1e5)), below(2) == 0,
                       kind == NodeKind::switch_ && below(2) == 0});
  }
  for (int links = below(9); links > 0; --links) {
    const int from = below(nodes);
    const int to = (from + 1 + below(nodes - 1)) % nodes;
    topology.add_link(from, to,
                      {static_cast<LinkKind>(below(9)), maybe(Bandwidth(figure(1e17))), maybe(Duration(figure(1e-3))),
                       1 + below(3), maybe(1 + below(5)), static_cast<LinkStatus>(below(3)), below(2) == 0,
                       static_cast<Origin>(below(4)), static_cast<Origin>(below(4))});
  }
  topology.warn(texts[below(5)]);
  return topology;
}

TEST(TopologyJson, RoundTripLosesNothing) {
  std::mt19937 random(3);
  for (int trial = 0; trial < 200; ++trial) {
    const Topology topology = random_topology(random);
    EXPECT_EQ(parse_topology(to_json(topology)), topology) << to_json(topology);
  }
  for (const std::string_view name : preset_names()) {
    EXPECT_EQ(parse_topology(to_json(load(name))), load(name)) << name;
  }
}

TEST(TopologyJson, ReadsUnits) {
  const Topology topology = parse_topology(small);
  EXPECT_EQ(topology.nodes()[0].memory, Bytes(85'899'345'920));
  EXPECT_EQ(topology.links()[0].bandwidth, Bandwidth(50e9));
  EXPECT_DOUBLE_EQ(topology.links()[0].latency.value().seconds(), 1.5e-6);
  EXPECT_TRUE(topology.warnings().empty());
}

TEST(TopologyJson, LayoutChangesNothing) {
  const Topology expected = parse_topology(small);
  EXPECT_EQ(parse_topology("\xEF\xBB\xBF\n" + replaced(small, "\n", "\r\n")), expected);
  EXPECT_EQ(parse_topology(replaced(small, "nvlink", "NVLink")), expected);
  const Topology sorted = parse_topology(R"({"format": "topoplan-topology", "links": [{"from": "b", "to": "a"}],
      "nodes": [{"id": "a", "kind": "cpu"}, {"id": "b", "kind": "cpu"}], "version": 1})");
  EXPECT_EQ(sorted.links().at(0).from, 1);
  EXPECT_FALSE(sorted.links().at(0).bandwidth);
}

TEST(TopologyJson, FaultsAreNamedWithTheirLine) {
  for (const auto& [from, to, cause] : std::vector<std::array<std::string_view, 3>>{
           {R"("to": "b")", R"("to": "c")", "line 4: unknown node 'c'"},
           {R"("id": "b")", R"("id": "a")", "line 3: two nodes have the id 'a'"},
           {R"("400Gb/s")", "-1", "line 5: \"bandwidth\" must be a number that is not negative"},
           {R"("400Gb/s")", "0", "line 4: link from 'a' to 'b'"},
           {R"("400Gb/s")", "1e999", "line 5: not valid JSON"},
           {"400Gb/s", "fast", "line 5:"},
           {"80GiB", "99999999999TiB", "line 2:"},
           {"cuda", "gpu", "line 2: \"kind\" must be one of cuda"},
           {R"("directed": true)", R"("directed": "yes")", "line 5: \"directed\" must be true or false"},
           {R"("directed": true)", R"("kind": "pcie")", "line 5: the key \"kind\" is repeated"},
           {R"("version": 1)", R"("version": 2)", "line 1: the file has version 2"},
           {"topoplan-topology", "topoplan-schedule", "line 1: \"format\" must be"},
           {R"({"format)", "// Ours\n{\"format", "line 1: not valid JSON"},
           {R"(, "kind": "cuda")", "", "line 2: \"kind\" is missing"},
       }) {
    EXPECT_TRUE(refuses(replaced(small, from, to), cause)) << to;
    EXPECT_TRUE(refuses(replaced(replaced(small, from, to), "\n", "\r\n"), cause)) << to;
  }
}

TEST(TopologyJson, MisspeltKeysAreRefusedAndNotesAreNamed) {
  for (const auto& [key, slip] : std::vector<std::array<std::string, 2>>{{"bandwidth", "bandwith"},
                                                                         {"bandwidth", "bandwidth_gbps"},
                                                                         {"directed", "Directed"},
                                                                         {"latency", "latnecy"},
                                                                         {"aggregates", "aggregate"},
                                                                         {"links", "link"}}) {
    EXPECT_TRUE(refuses(replaced(small, key, slip), "did you mean \"" + key + '"')) << slip;
  }
  const Topology annotated = parse_topology(replaced(small, R"("id": "b")", R"("id": "b", "note": "spare")"));
  EXPECT_TRUE(warns(annotated, "line 3: the unknown key \"note\""));
}

TEST(TopologyJson, RefusesEmptyCutAndNestedInput) {
  EXPECT_TRUE(refuses("", "empty"));
  EXPECT_TRUE(refuses("\xEF\xBB\xBF \r\n", "empty"));
  for (std::size_t size = 1; size < small.size(); ++size) {
    EXPECT_TRUE(refuses(small.substr(0, size), "cut short")) << small.substr(0, size);
  }
  EXPECT_TRUE(refuses(std::string(1'000'000, '['), "line 1: the JSON is nested more than"));
  EXPECT_TRUE(refuses(replaced(small, R"("80GiB")", std::string(100'000, '[')), "line 2: the JSON is nested"));
  EXPECT_TRUE(refuses(std::string(small) + std::string(1, '\0') + "x", "line 5: not valid JSON"));
  EXPECT_TRUE(refuses(R"({"format": "topoplan-topology", "version": 1, "nodes": [], "links": []})", "no nodes"));
}

}  // namespace
}  // namespace topoplan::test
