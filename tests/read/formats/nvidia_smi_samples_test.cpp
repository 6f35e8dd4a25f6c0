// Public captures from real machines, against the answers that come with them.
#include <map>
#include <sstream>

#include "base/files.hpp"
#include "base/words.hpp"
#include "read/formats/helpers.hpp"
#include "support/samples.hpp"
#include "topoplan/presets.hpp"
#include "topoplan/query.hpp"

namespace topoplan::test {
namespace {

struct Sample {
  std::string path;
  std::string accelerators;
  std::string nics;
  std::string fabric;
  std::string pairs;
  std::string first_row;
};

class NvidiaSmiSamples : public SampleTest {
 protected:
  static std::vector<Sample> samples(std::string_view prefix = "nvidia-smi/topo-") {
    std::vector<Sample> found;
    for (const Row& row : rows("FACTS.tsv", prefix)) {
      found.push_back({path(row[0]), row[1], row[2], row[3], row[4], row[5]});
    }
    return found;
  }
};

std::string_view class_for(std::string_view fact) {
  for (const auto& [word, name] : {std::pair{"nvswitch", "switched"},
                                   {"2x pair", "islands"},
                                   {"pair", "pair"},
                                   {"cube-mesh", "partial-mesh"},
                                   {"full-mesh", "full-mesh"}}) {
    if (fact.find(word) != std::string_view::npos) {
      return name;
    }
  }
  return fact;
}

TEST_F(NvidiaSmiSamples, GiveTheirCountsAndClass) {
  for (const Sample& sample : samples()) {
    SCOPED_TRACE(sample.path);
    const Topology box = load(sample.path);
    EXPECT_EQ(std::to_string(count_of(box, NodeKind::cuda)), sample.accelerators);
    EXPECT_EQ(std::to_string(count_of(box, NodeKind::nic)), sample.nics);
    EXPECT_EQ(to_string(classify(box)), class_for(sample.fabric));
    EXPECT_EQ(parse_topology(to_json(box)), box);
  }
}

TEST_F(NvidiaSmiSamples, GiveTheirNvlinkPairs) {
  for (const Sample& sample : samples()) {
    const Topology box = load(sample.path);
    std::map<std::string, int> found;
    for (NodeIndex b = 0; b < count_of(box, NodeKind::cuda); ++b) {
      for (NodeIndex a = 0; a < b; ++a) {
        const std::string cell = cell_between(box, a, b);
        ++found[cell.starts_with("NV") ? cell : "PCIe"];
      }
    }
    std::map<std::string, int> expected;
    std::istringstream pairs(replaced(replaced(sample.pairs.substr(sample.pairs.find(':') + 1), ",", ""), "x", ""));
    int count = 0;
    for (std::string cell; pairs >> cell >> count;) {
      expected[cell.starts_with("NV") ? cell : "PCIe"] += count;
    }
    EXPECT_EQ(found, expected) << sample.path;
  }
}

TEST_F(NvidiaSmiSamples, GiveTheirFirstRow) {
  for (const Sample& sample : samples()) {
    const Topology box = load(sample.path);
    // These two print SYS within a NUMA node.
    const bool vague = sample.path.ends_with("rtx4090-8gpu.txt") || sample.path.ends_with("gb200-4gpu.txt");
    std::istringstream row(replaced(sample.first_row.substr(sample.first_row.find(':') + 1), "=", " "));
    for (std::string label, cell; row >> label >> cell;) {
      const std::string found = cell_between(box, 0, box.index(words::lower(label)));
      const bool agrees = found == cell || (found == "SYS" && cell == "SOC") ||
                          (found == "SWITCH" && (cell == "PIX" || cell == "PXB")) ||
                          (found == "CPU" && (cell == "PHB" || cell == "NODE" || (vague && cell == "SYS")));
      EXPECT_TRUE(agrees) << sample.path << ": " << label << " is " << cell << ", not " << found;
    }
  }
}

TEST_F(NvidiaSmiSamples, AgreeWithThePresetsOfTheirMachines) {
  for (const auto& [file, preset] : {std::pair{"nvidia-smi/topo-dgx1-v100-mlx5.txt", "dgx1-v100"},
                                     {"nvidia-smi/topo-gh200-quad.txt", "gh200-quad"},
                                     {"nvidia-smi/topo-gb200-4gpu.txt", "gb200-nvl72"}}) {
    const auto gpu_links = [](const Topology& box) {
      std::map<std::pair<std::string, std::string>, double> rates;
      for (const Link& link : box.links()) {
        if (is_accelerator(box.nodes()[link.from].kind)) {
          rates[{box.nodes()[link.from].id, box.nodes()[link.to].id}] = link.bandwidth->bytes_per_second();
        }
      }
      return rates;
    };
    EXPECT_EQ(gpu_links(load(path(file))), gpu_links(builtin_topology(preset).value())) << file;
  }
}

TEST_F(NvidiaSmiSamples, ReadTheSameWhenQuotedOrLabelled) {
  for (const Sample& sample : samples()) {
    const std::string text = read_file(sample.path);
    for (const std::string prefix : {"> ", " 3: ", "[1,0]<stdout>:", "gpu07: "}) {
      EXPECT_EQ(to_json(parse_topology(replaced("\n" + text, "\n", "\r\n" + prefix))), to_json(parse_topology(text)))
          << sample.path << " after " << prefix;
    }
  }
}

TEST_F(NvidiaSmiSamples, OtherOutputIsNotTakenForTheMatrix) {
  for (const Sample& sample : samples("nvidia-smi/p2p-")) {
    EXPECT_TRUE(refuses(read_file(sample.path), "topo -p2p")) << sample.path;
  }
  for (const Sample& sample : samples("nvidia-smi/nvlink-")) {
    EXPECT_TRUE(refuses(read_file(sample.path), "nvlink -s")) << sample.path;
  }
}

}  // namespace
}  // namespace topoplan::test
