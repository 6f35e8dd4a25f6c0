#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <map>
#include <string>

#include "support/random_fabric.hpp"
#include "support/samples.hpp"
#include "topoplan/cluster.hpp"
#include "topoplan/io.hpp"
#include "topoplan/routes.hpp"

namespace topoplan::test {
namespace {

constexpr double any_rate = std::numeric_limits<double>::infinity();

using Loads = std::map<std::pair<NodeIndex, NodeIndex>, int>;

/// Checks that the rings are what they claim, and returns the rate at which they could all run.
double carried_rate(const Setting& setting, const std::vector<DeviceRing>& rings, bool relayed) {
  Loads loads;
  for (const DeviceRing& ring : rings) {
    EXPECT_TRUE(std::is_permutation(ring.order.begin(), ring.order.end(), setting.ranks.begin(), setting.ranks.end()));
    EXPECT_EQ(ring.route.front(), ring.order.front());
    EXPECT_EQ(ring.route.back(), ring.order.front());
    std::size_t stops = 1;
    for (std::size_t place = 1; place < ring.route.size(); ++place) {
      const NodeIndex node = ring.route[place];
      ++loads[{ring.route[place - 1], node}];
      if (node == ring.order[stops % ring.order.size()]) {
        ++stops;
      } else {
        EXPECT_TRUE(relayed || passes_traffic(setting.topology.nodes()[node]));
      }
    }
    EXPECT_EQ(stops, ring.order.size() + 1);
  }
  const Capacities capacities = capacities_of(setting);
  double rate = any_rate;
  for (const auto& [ends, load] : loads) {
    rate = std::min(rate, capacities[ends.first][ends.second] / load);
  }
  return rate;
}

Rings checked_rings(const Setting& setting) {
  Rings rings = best_rings(setting.topology, setting.ranks);
  EXPECT_DOUBLE_EQ(carried_rate(setting, {rings.best}, rings.relayed), rings.bandwidth.bytes_per_second());
  EXPECT_GE(carried_rate(setting, rings.side_by_side, rings.relayed) * (1 + 1e-9),
            rings.bandwidth_each.bytes_per_second());
  return rings;
}

Rings checked_rings(const Topology& topology) { return checked_rings(Setting{topology, topology.default_ranks()}); }

/// Every order with every choice of routes.
class AllRings {
 public:
  AllRings(const Setting& setting, bool relays) : setting_(setting), relays_(relays), order_(setting.ranks) {}

  double fastest() {
    std::sort(order_.begin() + 1, order_.end());
    do {
      extend(1, {order_.front()}, any_rate);
    } while (std::next_permutation(order_.begin() + 1, order_.end()));
    return best_;
  }

 private:
  void extend(std::size_t stop, std::vector<NodeIndex> hop, double rate) {
    const NodeIndex node = hop.back();
    if (rate <= best_) {
      return;
    }
    if (stop > order_.size()) {
      best_ = rate;
    } else if (node == order_[stop % order_.size()]) {
      extend(stop + 1, {node}, rate);
    } else if (hop.size() == 1 || relays_ || passes_traffic(setting_.topology.nodes()[node])) {
      for (NodeIndex next = 0; next < capacities_.size(); ++next) {
        if (std::count(hop.begin(), hop.end(), next) == 0) {
          hop.push_back(next);
          extend(stop, hop, std::min(rate, capacities_[node][next] / ++loads_[{node, next}]));
          --loads_[{node, next}];
          hop.pop_back();
        }
      }
    }
  }

  const Setting& setting_;
  bool relays_;
  std::vector<NodeIndex> order_;
  Capacities capacities_ = capacities_of(setting_);
  Loads loads_;
  double best_ = 0;
};

TEST(BestRings, TheFastestMatchesAllOrdersAndRoutes) {
  std::mt19937 random(3);
  for (std::size_t round = 0; round < 120; ++round) {
    SCOPED_TRACE(round);
    const Setting setting =
        random_fabric(random, {.ranks = 2 + round % 4, .most_others = 2, .one_way = round % 3 == 0});
    const Rings rings = checked_rings(setting);
    const double direct = AllRings(setting, false).fastest();
    EXPECT_EQ(rings.relayed, direct == 0);
    EXPECT_DOUBLE_EQ(rings.bandwidth.bytes_per_second(), direct > 0 ? direct : AllRings(setting, true).fastest());
    EXPECT_TRUE(rings.optimal);
  }
}

Topology gpus(NodeIndex count) {
  Topology box;
  for (NodeIndex gpu = 0; gpu < count; ++gpu) {
    box.add_node({.id = "gpu" + std::to_string(gpu), .kind = NodeKind::cuda});
  }
  return box;
}

/// Tries each order from this one on, any number of times.
std::size_t most_cycles(Loads lanes, std::vector<NodeIndex> order) {
  Loads left = lanes;
  bool fits = true;
  for (std::size_t place = 0; place < order.size(); ++place) {
    fits = fits && left[{order[place], order[(place + 1) % order.size()]}]-- > 0;
  }
  const std::size_t with = fits ? 1 + most_cycles(left, order) : 0;
  const bool more = std::next_permutation(order.begin() + 1, order.end());
  return more ? std::max(with, most_cycles(std::move(lanes), order)) : with;
}

TEST(BestRings, TheMostMatchAllSetsOfOrders) {
  std::mt19937 random(4);
  for (NodeIndex round = 0; round < 40; ++round) {
    const NodeIndex count = 3 + round % 3;
    Topology box = gpus(count);
    Loads lanes;
    for (NodeIndex from = 0; from < count; ++from) {
      for (NodeIndex to = from + 1; to < count; ++to) {
        const int links = static_cast<int>(random() % 2) + (to == from + 1 || to == from + count - 1 ? 1 : 0);
        lanes[{from, to}] = lanes[{to, from}] = links;
        if (links > 0) {
          box.add_link(from, to, {.kind = LinkKind::nvlink, .bandwidth = 25_GBps * links, .count = links});
        }
      }
    }
    const Rings rings = checked_rings(box);
    EXPECT_EQ(rings.side_by_side.size(), most_cycles(lanes, box.default_ranks())) << round;
    EXPECT_TRUE(rings.most) << round;
  }
}

TEST(BestRings, FindsTheOneFastRingAmongSixteen) {
  std::mt19937 random(5);
  Topology box = gpus(16);
  std::vector<NodeIndex> order = box.default_ranks();
  std::shuffle(order.begin(), order.end(), random);
  for (NodeIndex from = 0; from < 16; ++from) {
    for (NodeIndex to = from + 1; to < 16; ++to) {
      // The first device has only slow links beside those of the ring.
      const auto other = static_cast<double>(1 + random() % (from == 0 ? 49 : 55));
      box.add_link(order[from], order[to], {.bandwidth = to == from + 1 || to == from + 15 ? 50_GBps : 1_GBps * other});
    }
  }
  const Rings rings = checked_rings(box);
  EXPECT_EQ(rings.bandwidth, 50_GBps);
  EXPECT_TRUE(rings.optimal);
}

TEST(BestRings, FillTheLinksOfKnownMachines) {
  struct Case {
    const char* box;
    std::size_t nodes;
    Bandwidth fastest;
    std::size_t rings;
  };
  for (const Case& known :
       {Case{"dgx1-v100", 1, 50_GBps, 6}, Case{"dgx2", 1, 150_GBps, 6}, Case{"dgx-h100", 1, 450_GBps, 18},
        Case{"mi300x", 1, 64_GBps, 7}, Case{"torus:4x4", 1, 50_GBps, 4}, Case{"fat-tree:6x8", 1, 50_GBps, 1},
        Case{"dgx-a100", 4, 25_GBps, 8}, Case{"mi300x", 9, 50_GBps, 8}, Case{"mi250", 9, 25_GBps, 4},
        Case{"dgx-h100", 12, 50_GBps, 16}}) {
    SCOPED_TRACE(known.box);
    const Rings rings = checked_rings(known.nodes == 1 ? load(known.box) : replicate(load(known.box), known.nodes));
    EXPECT_EQ(rings.bandwidth, known.fastest);
    EXPECT_EQ(rings.side_by_side.size(), known.rings);
    EXPECT_TRUE(rings.optimal);
    EXPECT_TRUE(rings.most);
  }
}

/// Bytes per second over all channels of the file's first graph, which is the ring's.
double nccl_ring_total(const std::string& path) {
  std::ifstream file(path);
  std::string line;
  while (std::getline(file, line) && line.find("<graph ") == std::string::npos) {
  }
  const auto attribute = [&](const std::string& name) {
    return std::stod(line.substr(line.find(name) + name.size() + 2));
  };
  return attribute("nchannels") * attribute("speedintra") * 1e9;
}

TEST(BestRings, CarryAtLeastAsMuchAsNccls) {
  TOPOPLAN_NEEDS_PUBLIC_DATA();
  for (const char* name : {"a6000-4gpu", "azure-ncv4", "b200-8gpu", "dgx1-v100", "rtx3090-8gpu"}) {
    const std::string stem = std::string(TOPOPLAN_SHARED_DIR "/data/topologies/nccl-xml/") + name;
    const Rings rings = checked_rings(load(stem + "-topo.xml"));
    EXPECT_GE(rings.bandwidth_each.bytes_per_second() * static_cast<double>(rings.side_by_side.size()),
              nccl_ring_total(stem + "-graph.xml"))
        << name;
  }
}

}  // namespace
}  // namespace topoplan::test
