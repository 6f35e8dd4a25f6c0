// Public files of NCCL, AMD and Intel, against the answers that come with them.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "base/files.hpp"
#include "base/words.hpp"
#include "read/formats/helpers.hpp"
#include "support/samples.hpp"
#include "topoplan/plan.hpp"
#include "topoplan/query.hpp"

namespace topoplan::test {
namespace {

struct VendorSample {
  std::string path;
  std::string accelerators;
  std::string nics;
  std::string fabric;
  std::string facts;  ///< The other columns, each between tabs.
};

bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

/// The text between the first `start` and the next of the `ends`; empty without a `start`.
std::string after(std::string_view text, std::string_view start, std::string_view ends) {
  text.remove_prefix(has(text, start) ? text.find(start) + start.size() : text.size());
  return std::string(text.substr(0, text.find_first_of(ends)));
}

class VendorSamples : public SampleTest {
 protected:
  void SetUp() override {
    SampleTest::SetUp();
    if (IsSkipped()) {
      return;
    }
    for (const std::string_view folder : {"nccl-xml/", "amd/", "intel/"}) {
      for (const Row& row : rows("FACTS.tsv", folder)) {
        const bool holds_none = has(row[3], "graph") || has(row[3], "metrics") || has(row[3], "malformed");
        (holds_none ? refused : readable)
            .push_back({path(row[0]), row[1], row[2], row[3],
                        fmt::format("{}\t", fmt::join(row.begin() + 4, row.end(), "\t"))});
      }
    }
    ASSERT_FALSE(readable.empty() || refused.empty());
  }

  std::vector<VendorSample> readable;
  std::vector<VendorSample> refused;
};

std::size_t gpus_in(const Topology& box) {
  return count_of(box, NodeKind::cuda) + count_of(box, NodeKind::rocm) + count_of(box, NodeKind::intel);
}

std::string_view class_for(const VendorSample& sample, const Topology& box) {
  if (has(sample.fabric, "skeleton")) {
    return gpus_in(box) == 0 ? "single" : box.nodes()[0].name.empty() ? "pcie-only" : "switched";
  }
  for (const auto& [word, name] : {std::pair{"nvswitch", "switched"},
                                   {"4x", "islands"},
                                   {"itself", "pcie-only"},
                                   {"cube-mesh", "partial-mesh"},
                                   {"partial", "partial-mesh"},
                                   {"full", "full-mesh"},
                                   {"ring", "ring"}}) {
    if (has(sample.fabric, word)) {
      return name;
    }
  }
  return sample.fabric;
}

/// The number of links from the first GPU to each other.
std::map<int, int> peers_of_first(const Topology& box) {
  std::map<int, int> peers;
  for (const Link& link : box.links()) {
    if (link.from == 0 && is_accelerator(box.nodes()[link.to].kind)) {
      peers[box.nodes()[link.to].ordinal.value()] = link.count;
    }
  }
  return peers;
}

TEST_F(VendorSamples, GiveTheirCountsAndClass) {
  for (const VendorSample& sample : readable) {
    SCOPED_TRACE(sample.path);
    const Topology box = load(sample.path);
    const auto count = [](const std::string& fact) {
      return fact == "-" ? 0 : std::stoul(fact.substr(fact.find_last_of(";,") + 1));
    };
    EXPECT_EQ(gpus_in(box), count(sample.accelerators));
    EXPECT_EQ(count_of(box, NodeKind::nic), count(sample.nics));
    EXPECT_EQ(to_string(classify(box)), class_for(sample, box));
    EXPECT_TRUE(!has(sample.fabric, "skeleton") || warns(box, "skeleton"));
    EXPECT_EQ(parse_topology(to_json(box)), box);
  }
}

TEST_F(VendorSamples, GiveTheFirstGpusPeers) {
  for (const VendorSample& sample : readable) {
    const Topology box = load(sample.path);
    std::vector<int> peers;
    std::vector<std::string> links;
    for (const auto& [peer, count] : peers_of_first(box)) {
      peers.push_back(peer);
      links.push_back(fmt::format("dev{} x{}", peer, warns(box, "does not count") ? 1 : count));
    }
    if (has(sample.facts, "neighbours [")) {
      EXPECT_EQ(fmt::to_string(fmt::join(peers, ", ")), after(sample.facts, "neighbours [", "]")) << sample.path;
    } else if (has(sample.facts, " 0 self-targets")) {
      EXPECT_EQ(fmt::to_string(fmt::join(links, ", ")), after(sample.facts, "dev0 links: ", ";")) << sample.path;
    } else if (has(sample.fabric, "nvswitch")) {
      EXPECT_EQ(first_link(box, "gpu0", "nvs0").count, 18) << sample.path;
      EXPECT_EQ(warns(box, "impossible"), has(sample.fabric, "impossible")) << sample.path;
    }
  }
}

TEST_F(VendorSamples, PutEachGpuOnItsCpu) {
  for (const VendorSample& sample : readable) {
    if (!has(sample.facts, "GPUs per <cpu>: ")) {
      continue;
    }
    const Topology box = load(sample.path);
    std::map<int, int> found;
    for (const NodeIndex gpu : box.default_ranks()) {
      ++found[box.nodes()[ancestors(box, gpu).back()].ordinal.value()];
    }
    const std::string expected = after(sample.facts, "GPUs per <cpu>: ", "\t") + ',';
    for (const auto& [numa_node, gpus] : found) {
      EXPECT_TRUE(has(expected, fmt::format("numa{}={},", numa_node, gpus))) << sample.path;
    }
  }
}

TEST_F(VendorSamples, CanBePlannedFor) {
  for (const VendorSample& sample : readable) {
    PlanRequest request;
    request.size = 1_MiB;
    request.algorithm = "ring";
    EXPECT_GT(plan(load(sample.path), request).seconds, 0) << sample.path;
  }
}

TEST_F(VendorSamples, ThoseWithoutATopologyAreRefused) {
  for (const VendorSample& sample : refused) {
    const char* cause = has(sample.fabric, "graph")     ? "graph file"
                        : has(sample.fabric, "metrics") ? "amd-smi xgmi"
                                                        : "partitioned";
    EXPECT_TRUE(refuses(read_file(sample.path), cause)) << sample.path;
  }
}

}  // namespace
}  // namespace topoplan::test
