// Holds the channels and the table of costs against what NCCL's own code gave.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <regex>
#include <sstream>

#include "advise/predict/nccl_costs.hpp"
#include "support/samples.hpp"
#include "topoplan/cluster.hpp"
#include "topoplan/io.hpp"

namespace topoplan::advise::prediction {
namespace {

/// The numbers in each match of the pattern.
std::vector<std::vector<int>> numbers_in(const std::string& text, const char* pattern) {
  const std::regex expression(pattern);
  std::vector<std::vector<int>> found;
  for (std::sregex_iterator match(text.begin(), text.end(), expression); match != std::sregex_iterator(); ++match) {
    found.emplace_back();
    for (std::size_t group = 1; group < match->size(); ++group) {
      found.back().push_back((*match)[group].matched ? std::stoi((*match)[group]) : 0);
    }
  }
  return found;
}

/// One row of nccl-search.tsv. Unlike --slow, its damage is such that the links report it.
class SearchedMachine {
 public:
  SearchedMachine(const std::string& input, std::string damage)
      : damage_(std::move(damage)), box_(box_named(input)), links_(box_.links()), gpus_(box_.default_ranks()) {}

  std::size_t channels() {
    change_nvlinks();
    change_nics();
    Topology box;
    for (const Node& node : box_.nodes()) {
      box.add_node(node);
    }
    for (const Link& link : links_) {
      box.add_link(link.from, link.to, link);
    }
    const Topology whole = replicate(box, damage_.starts_with("2 nodes") ? 2 : 1);
    const std::string devices = damage_.starts_with("GPUs ") ? damage_.substr(5, damage_.find(' ', 5) - 5) : "";
    return Predictor(whole, devices.empty() ? Nodes() : select_ranks(whole, {.devices = devices})).channel_count();
  }

 private:
  static Topology box_named(const std::string& input) {
    if (input.starts_with("azure-ndv5") || input == "ibm-h100-vm") {
      return load("dgx-h100");
    }
    const std::string stem = input == "rtx4090-4gpu" ? input + "-61net" : input;
    return load(fmt::format("{}/data/topologies/nccl-xml/{}-topo.xml", TOPOPLAN_SHARED_DIR, stem));
  }

  static void scale(Link& link, double share) {
    link.bandwidth = link.bandwidth.value() * (share > 0 ? share : 1);
    link.status = share > 0 ? link.status : LinkStatus::inactive;
  }

  void lose(const std::vector<int>& pair, int lanes) {
    for (Link& link : links_) {
      if (link.kind == LinkKind::nvlink &&
          std::minmax(link.from, link.to) == std::minmax(gpus_[pair[0]], gpus_[pair[1]])) {
        scale(link, 1 - static_cast<double>(lanes) / link.count);
      }
    }
  }

  void change_nvlinks() {
    if (damage_.starts_with("PCIe only") || damage_.starts_with("bridges")) {
      std::erase_if(links_, [](const Link& link) { return link.kind == LinkKind::nvlink; });
    }
    for (const std::vector<int>& pair : numbers_in(damage_, R"((\d)-(\d))")) {
      if (damage_.starts_with("bridges")) {
        links_.push_back({{.kind = LinkKind::nvlink, .bandwidth = 56_GBps}, gpus_[pair[0]], gpus_[pair[1]]});
      } else if (damage_.find("dead") != std::string::npos) {
        lose(pair, damage_.starts_with("2 NVLink") ? 2 : 1);
      }
    }
    for (const std::vector<int>& left : numbers_in(damage_, R"(GPU(\d) has (\d+) of 18)")) {
      for (Link& link : links_) {
        if (link.kind == LinkKind::nvlink && (link.from == gpus_[left[0]] || link.to == gpus_[left[0]])) {
          scale(link, left[1] / 18.0);
        }
      }
    }
  }

  void change_nics() {
    for (const std::vector<int>& nics : numbers_in(damage_, R"(mlx5_(\d)(?: and (\d))?(?: at (\d+)G)?)")) {
      for (Link& link : links_) {
        const std::string& id = box_.nodes()[link.from].id;
        if (link.kind == LinkKind::network &&
            (id == fmt::format("nic{}", nics[0]) || (nics[1] > 0 && id == fmt::format("nic{}", nics[1])))) {
          scale(link, nics[2] / 400.0);
        }
      }
    }
  }

  std::string damage_;
  Topology box_;
  std::vector<Link> links_;
  Nodes gpus_;
};

TEST(NcclChannels, AgreeWithItsOwnSearch) {
  TOPOPLAN_NEEDS_PUBLIC_DATA();
  std::istringstream table(read_file(TOPOPLAN_SHARED_DIR "/data/nccl-search.tsv"));
  std::size_t rows = 0;
  std::vector<std::string> others;
  for (std::string line; std::getline(table, line);) {
    const std::vector<std::string_view> cells = words::split(line, '\t');
    if (cells.at(2) == "ring") {
      ++rows;
      const std::size_t ours = SearchedMachine(std::string(cells[0]), std::string(cells[1])).channels();
      if (std::to_string(ours) != cells[3]) {
        others.push_back(fmt::format("{}: we find {}", line, ours));
      }
    }
  }
  fmt::print("{} of {} rows differ\n{}\n", others.size(), rows, fmt::join(others, "\n"));
  EXPECT_GT(rows, 200);
  EXPECT_LE(20 * others.size(), rows);
}

// The figures are those that NCCL 2.29.2 logs for six H100s.
TEST(NcclCosts, AreThoseThatItLogs) {
  const Topology box = load("dgx-h100");
  const Summary summary = summarize(box, {select_ranks(box, {.devices = "0-5"})});
  const auto entry = [&](Collective collective, NcclAlgorithm algorithm, NcclProtocol protocol) {
    const TableEntry found = table_entry(summary, collective, {algorithm, protocol});
    return fmt::format("{:.1f}/{:.1f}", found.microseconds, found.gigabytes);
  };
  EXPECT_EQ(entry(Collective::allreduce, NcclAlgorithm::tree, NcclProtocol::ll), "12.8/43.6");
  EXPECT_EQ(entry(Collective::allreduce, NcclAlgorithm::tree, NcclProtocol::ll128), "26.5/128.8");
  EXPECT_EQ(entry(Collective::allreduce, NcclAlgorithm::tree, NcclProtocol::simple), "48.4/165.6");
  EXPECT_EQ(entry(Collective::allreduce, NcclAlgorithm::ring, NcclProtocol::ll), "12.6/84.6");
  EXPECT_EQ(entry(Collective::allreduce, NcclAlgorithm::ring, NcclProtocol::ll128), "33.0/198.7");
  EXPECT_EQ(entry(Collective::allreduce, NcclAlgorithm::ring, NcclProtocol::simple), "42.4/216.0");
  EXPECT_EQ(entry(Collective::allreduce, NcclAlgorithm::nvls, NcclProtocol::simple), "25.0/216.0");
  EXPECT_EQ(entry(Collective::allgather, NcclAlgorithm::ring, NcclProtocol::simple), "25.4/432.0");
  EXPECT_EQ(entry(Collective::allgather, NcclAlgorithm::nvls, NcclProtocol::simple), "25.0/177.1");
  EXPECT_EQ(entry(Collective::broadcast, NcclAlgorithm::ring, NcclProtocol::ll128), "15.9/331.2");
}

}  // namespace
}  // namespace topoplan::advise::prediction
