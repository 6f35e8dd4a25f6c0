#include "read/discover/survey.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <random>
#include <set>

namespace topoplan::test {

using namespace read::discovery;

namespace {

using HostSet = std::set<std::size_t>;
/// Each link, by the hosts on one side of it.
using Borders = std::map<HostSet, double>;

/// Shares links by raising all flows together, and knows nothing of trees.
class SimulatedNetwork : public Prober {
 public:
  SimulatedNetwork(Borders borders, double noise, unsigned seed)
      : borders_(std::move(borders)), noise_(noise), random_(seed) {}

  std::vector<double> rates(const std::vector<HostFlow>& flows) override {
    ++trials;
    std::vector<std::pair<double, std::vector<std::size_t>>> links;
    for (const auto& [inside, rate] : borders_) {
      for (const bool outward : {false, true}) {
        auto& users = links.emplace_back(rate, std::vector<std::size_t>()).second;
        for (std::size_t flow = 0; flow < flows.size(); ++flow) {
          if (inside.contains(flows[flow].from) == outward && inside.contains(flows[flow].to) != outward) {
            users.push_back(flow);
          }
        }
      }
    }
    // Flows do not share quite fairly, and the clock is not quite right.
    std::vector<double> rates = fill(links, draw(flows.size(), 3 * noise_));
    const std::vector<double> errors = draw(flows.size(), noise_);
    std::transform(rates.begin(), rates.end(), errors.begin(), rates.begin(), std::multiplies<>());
    return rates;
  }

  Duration latency(HostFlow flow) override {
    const auto crossed = std::count_if(borders_.begin(), borders_.end(), [&](const auto& border) {
      return border.first.contains(flow.from) != border.first.contains(flow.to);
    });
    return Duration(1e-6 * static_cast<double>(crossed));
  }

  std::size_t trials = 0;

 private:
  std::vector<double> draw(std::size_t count, double spread) {
    std::vector<double> factors(count);
    for (double& factor : factors) {
      factor = 1 + spread * (static_cast<double>(random_() % 2001) / 1000 - 1);
    }
    return factors;
  }

  static std::vector<double> fill(const std::vector<std::pair<double, std::vector<std::size_t>>>& links,
                                  const std::vector<double>& weights) {
    std::vector<double> rates(weights.size());
    for (;;) {
      double level = 1e30;
      const std::vector<std::size_t>* stopped = nullptr;
      for (const auto& [rate, users] : links) {
        double spare = rate;
        double weight = 0;
        for (const std::size_t flow : users) {
          spare -= rates[flow];
          weight += rates[flow] == 0 ? weights[flow] : 0;
        }
        if (weight > 0 && spare / weight < level) {
          level = spare / weight;
          stopped = &users;
        }
      }
      if (stopped == nullptr) {
        return rates;
      }
      for (const std::size_t flow : *stopped) {
        rates[flow] = rates[flow] == 0 ? level * weights[flow] : rates[flow];
      }
    }
  }

  Borders borders_;
  double noise_;
  std::mt19937 random_;
};

/// The hosts from `first` up to `end` are behind one link.
struct Group {
  std::size_t first;
  std::size_t end;
  double rate;
};

/// A link is the same from either side, so this names it by the side without host 0.
HostSet far_side(const HostSet& side, std::size_t count) {
  HostSet result;
  for (std::size_t host = 0; host < count; ++host) {
    if (side.contains(host) != side.contains(0)) {
      result.insert(host);
    }
  }
  return result;
}

Borders borders_of(const Topology& topology, std::size_t count) {
  std::map<NodeIndex, const Link*> up;
  for (const Link& link : topology.links()) {
    up[link.from] = &link;
    EXPECT_EQ(link.bandwidth_origin, Origin::measured);
  }
  std::map<const Link*, HostSet> under;
  for (NodeIndex host = 0; host < count; ++host) {
    for (NodeIndex node = host; up.contains(node); node = up[node]->to) {
      under[up[node]].insert(host);
    }
  }
  Borders borders;
  for (const auto& [link, hosts] : under) {
    borders[far_side(hosts, count)] = link->bandwidth.value().bytes_per_second();
  }
  return borders;
}

std::vector<std::string> names(std::size_t count) {
  std::vector<std::string> result(count);
  for (std::size_t host = 0; host < count; ++host) {
    result[host] = std::to_string(host);
  }
  return result;
}

/// With the hosts in several orders. Returns the most trials that one survey took.
std::size_t expect_found(const std::vector<double>& host_rates, std::vector<Group> groups, unsigned orders = 5) {
  SCOPED_TRACE(testing::PrintToString(host_rates) + (groups.empty() ? "" : std::to_string(groups.back().rate)));
  const std::size_t count = host_rates.size();
  for (std::size_t host = 0; host < count; ++host) {
    groups.push_back({host, host + 1, host_rates[host]});
  }
  std::size_t most_trials = 0;
  for (unsigned seed = 0; seed < orders; ++seed) {
    std::vector<std::size_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), std::mt19937(seed));
    Borders truth;
    for (const Group& group : groups) {
      truth[far_side({order.data() + group.first, order.data() + group.end}, count)] = group.rate * 1e6;
    }
    SimulatedNetwork network(truth, 0.05, seed);
    const Borders found = borders_of(survey(names(count), network), count);
    const auto agree = [](const auto& a, const auto& b) {
      return a.first == b.first && a.second > 0.9 * b.second && a.second < 1.1 * b.second;
    };
    EXPECT_TRUE(std::equal(found.begin(), found.end(), truth.begin(), truth.end(), agree))
        << "order " << seed << "\nfound " << testing::PrintToString(found) << "\ntruth "
        << testing::PrintToString(truth);
    most_trials = std::max(most_trials, network.trials);
  }
  return most_trials;
}

std::vector<double> alike(std::size_t count) { return std::vector<double>(count, 400); }

TEST(Survey, InventsNoGroupOnOneSwitch) {
  for (const std::size_t count : {2, 3, 4, 9}) {
    expect_found(alike(count), {});
  }
  expect_found({100, 400, 400, 1000, 200, 400}, {});
}

TEST(Survey, FindsTwoRacks) {
  expect_found(alike(8), {{0, 4, 100}});
  expect_found(alike(4), {{0, 2, 100}});
  expect_found(alike(9), {{0, 2, 250}});
}

TEST(Survey, FindsLinksThatNoFlowAloneCanFill) {
  expect_found(alike(8), {{0, 4, 400}});
  expect_found(alike(8), {{0, 4, 800}});
  expect_found(alike(16), {{0, 4, 800}, {4, 8, 800}, {8, 12, 800}, {12, 16, 800}});
}

TEST(Survey, FindsUnequalRacksOfUnequalHosts) {
  expect_found({400, 400, 200, 400, 400, 800, 800, 400, 400}, {{0, 3, 200}, {3, 7, 300}, {7, 9, 250}});
  expect_found({400, 400, 400, 100, 400, 400, 400, 400}, {{0, 4, 300}});
}

TEST(Survey, FindsGroupsWithinGroups) {
  expect_found(alike(12), {{0, 3, 300}, {3, 6, 300}, {6, 9, 300}, {9, 12, 300}, {0, 6, 100}});
  expect_found(alike(16), {{0, 4, 400}, {4, 8, 400}, {8, 12, 400}, {12, 16, 400}, {0, 8, 400}});
}

TEST(Survey, TakesTrialsLinearInTheHosts) {
  for (const std::size_t count : {24, 48}) {
    std::vector<Group> racks;
    for (std::size_t first = 0; first < count; first += 8) {
      racks.push_back({first, first + 8, 800});
    }
    EXPECT_LE(expect_found(alike(count), racks, 1), 9 * count);
  }
}

TEST(Survey, SharesOutTheLatency) {
  Borders borders{{{0, 1}, 1e6}};
  for (std::size_t host = 0; host < 4; ++host) {
    borders[{host}] = 4e6;
  }
  SimulatedNetwork network(borders, 0, 0);
  const Topology found = survey(names(4), network);
  ASSERT_EQ(found.links().size(), 5);
  for (const Link& link : found.links()) {
    EXPECT_NEAR(link.latency.value().seconds(), 1e-6, 1e-9);
  }
}

TEST(Survey, WarnsOnlyIfTimingsDoNotRepeat) {
  class BusyNetwork : public SimulatedNetwork {
    using SimulatedNetwork::SimulatedNetwork;
    std::vector<double> rates(const std::vector<HostFlow>& flows) override {
      std::vector<double> slowed = SimulatedNetwork::rates(flows);
      for (double& rate : slowed) {
        rate /= static_cast<double>(1 + trials % 7);
      }
      return slowed;
    }
  };
  const Borders borders{{{0}, 1e6}, {{1}, 1e6}, {{2}, 1e6}};
  SimulatedNetwork quiet(borders, 0.05, 0);
  BusyNetwork busy(borders, 0.05, 0);
  EXPECT_EQ(survey(names(3), quiet).warnings().size(), 0);
  EXPECT_EQ(survey(names(3), busy).warnings().size(), 1);
}

TEST(Survey, TriesNothingOnOneHostOrTooMany) {
  SimulatedNetwork network({}, 0, 0);
  EXPECT_EQ(survey(names(1), network).warnings().size(), 1);
  EXPECT_THROW(survey(names(most_surveyed_hosts + 1), network), Error);
  EXPECT_EQ(network.trials, 0);
}

}  // namespace
}  // namespace topoplan::test
