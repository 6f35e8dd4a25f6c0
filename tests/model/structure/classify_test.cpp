#include <algorithm>
#include <random>

#include "model/helpers.hpp"
#include "topoplan/cluster.hpp"
#include "topoplan/query.hpp"

namespace topoplan {
namespace {

using Edges = std::vector<std::pair<NodeIndex, NodeIndex>>;

Topology wired(std::size_t gpus, const Edges& edges) {
  Topology topology = loose_gpus(gpus);
  for (const auto& [a, b] : edges) {
    topology.add_link(a, b, {.kind = LinkKind::nvlink});
  }
  return topology;
}

/// Each node joined to those that lie these steps further round a circle.
Topology circulant(NodeIndex count, std::initializer_list<NodeIndex> steps) {
  Edges edges;
  for (NodeIndex node = 0; node < count; ++node) {
    for (const NodeIndex step : steps) {
      edges.emplace_back(node, (node + step) % count);
    }
  }
  return wired(count, edges);
}

Topology shuffled(const Topology& topology, std::mt19937& random) {
  std::vector<Node> nodes = topology.nodes();
  std::vector<Link> links = topology.links();
  std::shuffle(nodes.begin(), nodes.end(), random);
  std::shuffle(links.begin(), links.end(), random);
  Topology result;
  for (const Node& node : nodes) {
    result.add_node(node);
  }
  for (const Link& link : links) {
    result.add_link(topology.nodes()[link.to].id, topology.nodes()[link.from].id, link);
  }
  return result;
}

/// The class, if it is the same in several orders of nodes and links.
std::string_view class_in_any_order(const Topology& topology) {
  std::mt19937 random(1);
  for (int round = 0; round < 8; ++round) {
    if (classify(shuffled(topology, random)) != classify(topology)) {
      return "depends on the order";
    }
  }
  return to_string(classify(topology));
}

TEST(Class, OfGeneratedShapesAndPresets) {
  for (const auto& [name, expected] : std::initializer_list<std::pair<const char*, const char*>>{
           {"line:1", "single"},         {"line:2", "pair"},
           {"ring:2", "pair"},           {"line:3", "line"},
           {"ring:3", "full-mesh"},      {"ring:4", "ring"},
           {"torus:2x2", "ring"},        {"torus:1x9", "ring"},
           {"full-mesh:8", "full-mesh"}, {"switch:2", "switched"},
           {"fat-tree:2x2", "cluster"},  {"torus:3x4x5", "torus"},
           {"torus:2x2x2", "torus"},     {"torus:3x3x3", "torus"},
           {"torus:4x2x4x3", "torus"},   {"dgx1-v100", "partial-mesh"},
           {"inf2.24xlarge", "line"},    {"inf2.48xlarge", "ring"},
           {"trn1.32xlarge", "torus"},   {"trn1.2xlarge", "single"},
           {"dgx2", "switched"}}) {
    EXPECT_EQ(class_in_any_order(builtin(name)), expected) << name;
  }
  for (int x = 2; x <= 7; ++x) {
    for (int y = 3; y <= 8; ++y) {
      EXPECT_EQ(class_in_any_order(builtin("torus:" + std::to_string(x) + 'x' + std::to_string(y))), "torus");
    }
  }
}

TEST(Class, GraphsThatOnlyLookLikeATorusAreNot) {
  EXPECT_EQ(class_in_any_order(circulant(36, {1, 6})), "partial-mesh");  // Its rows close with a twist.
  EXPECT_EQ(class_in_any_order(circulant(8, {1, 4})), "partial-mesh");   // A Moebius ladder.
  EXPECT_EQ(class_in_any_order(circulant(8, {1, 3})), "partial-mesh");
  EXPECT_EQ(class_in_any_order(circulant(35, {5, 7})), "torus");  // 5x7, by the Chinese remainder theorem.

  // Both axes through the first node close as they should, but a Klein bottle mirrors the others.
  Edges klein;
  for (NodeIndex node = 0; node < 36; ++node) {
    klein.emplace_back(node, node / 6 * 6 + (node + 1) % 6);
    klein.emplace_back(node, node < 30 ? node + 6 : (36 - node) % 6);
  }
  EXPECT_EQ(class_in_any_order(wired(36, klein)), "partial-mesh");
}

TEST(Class, TwoSwappedCablesSpoilATorus) {
  const Topology torus = builtin("torus:7x7");
  Edges edges;
  for (const Link& link : torus.links()) {
    edges.emplace_back(link.from, link.to);
  }
  std::swap(edges[16].second, edges[39].second);
  EXPECT_EQ(class_in_any_order(wired(49, edges)), "partial-mesh");
}

TEST(Class, IgnoresPcieCpusAndDeadLinks) {
  Topology box = loose_gpus(4);
  const NodeIndex cpu = box.add_node({.id = "cpu", .kind = NodeKind::cpu});
  const NodeIndex bridge = box.add_node({.id = "bridge", .kind = NodeKind::switch_});
  for (NodeIndex gpu = 0; gpu < 4; ++gpu) {
    box.add_link(gpu, bridge, {.kind = LinkKind::pcie});
    box.add_link(gpu, cpu, {.kind = LinkKind::nvlink});
    box.add_link(gpu, gpu, {.kind = LinkKind::nvlink});
  }
  box.add_link(1, 2, {.kind = LinkKind::nvlink, .status = LinkStatus::inactive});
  EXPECT_EQ(class_in_any_order(box), "pcie-only");
  box.add_link(0, 1, {.kind = LinkKind::nvlink});
  box.add_link(2, 3, {.kind = LinkKind::nvlink});
  EXPECT_EQ(class_in_any_order(box), "islands");
  box.add_link(1, 2, {.kind = LinkKind::nvlink});
  EXPECT_EQ(class_in_any_order(box), "line");
}

TEST(Class, SwitchesCountOnceTheyJoinEveryAccelerator) {
  Topology box = loose_gpus(4);
  for (NodeIndex half = 0; half < 2; ++half) {
    const NodeIndex hub = box.add_node({.id = "nvs" + std::to_string(half), .kind = NodeKind::switch_});
    box.add_link(2 * half, hub, {.kind = LinkKind::nvlink});
    box.add_link(2 * half + 1, hub, {.kind = LinkKind::nvlink});
  }
  EXPECT_EQ(class_in_any_order(box), "islands");
  box.add_link("gpu1", "gpu2", {.kind = LinkKind::nvlink});
  EXPECT_EQ(class_in_any_order(box), "partial-mesh");
  box.add_link("nvs0", "nvs1", {.kind = LinkKind::nvlink});
  EXPECT_EQ(class_in_any_order(box), "switched");
}

TEST(Class, OfSomeDevicesIgnoresTheOthers) {
  const Topology cluster = replicate(builtin("dgx1-v100"), 2);
  const auto class_of = [&](const char* list) {
    return to_string(classify(cluster, select_ranks(cluster, {.devices = list})));
  };
  EXPECT_EQ(class_of("0-3"), "full-mesh");
  EXPECT_EQ(class_of("0,1,4,5"), "ring");
  EXPECT_EQ(class_of("0,5"), "pcie-only");
  EXPECT_EQ(class_of("0,8"), "cluster");
}

}  // namespace
}  // namespace topoplan
