#include "write/picture/rows.hpp"

#include <algorithm>
#include <limits>

namespace topoplan::write::picture {
namespace {

constexpr int no_row = std::numeric_limits<int>::min();
constexpr int network_row = -2;
constexpr int most_tiers = 4;

class RowFinder {
 public:
  RowFinder(const Topology& topology, const Adjacency& shape)
      : topology_(topology), shape_(shape), rows_(topology.nodes().size(), no_row) {}

  std::vector<int> find() && {
    spread(place(is_accelerator, accelerator_row), accelerator_row + 1, 1,
           [](LinkKind kind) { return kind != LinkKind::pcie && kind != LinkKind::network; });
    const auto inside = [](LinkKind kind) { return kind != LinkKind::network; };
    spread(place([](NodeKind kind) { return kind == NodeKind::cpu; }, 0), 1, 1, inside);
    const std::vector<NodeIndex> nics = place([](NodeKind kind) { return kind == NodeKind::nic; }, -1);
    // Without a CPU above it, a PCIe tree is known only from below.
    spread(placed(), most_tiers, -1, [](LinkKind kind) { return kind == LinkKind::pcie; });
    for (const NodeIndex nic : nics) {
      for (const Adjacency::Entry& entry : shape_.at(nic)) {
        if (rows_[entry.to] > 0 && rows_[entry.to] <= accelerator_row) {
          rows_[nic] = rows_[entry.to] - 1;
        }
      }
      // A cable that had to pass the CPUs' row would push them aside.
      const auto is_cable = [&](const Adjacency::Entry& entry) { return !inside(topology_.links()[entry.link].kind); };
      if (std::ranges::any_of(shape_.at(nic), is_cable)) {
        rows_[nic] = std::min(rows_[nic], 0);
      }
    }
    spread(placed(), network_row, -1, [](LinkKind /*kind*/) { return true; });
    std::ranges::replace(rows_, no_row, network_row);
    return std::move(rows_);
  }

 private:
  std::vector<NodeIndex> place(bool (*chosen)(NodeKind), int row) {
    std::vector<NodeIndex> nodes;
    for (NodeIndex node = 0; node < rows_.size(); ++node) {
      if (chosen(topology_.nodes()[node].kind)) {
        rows_[node] = row;
        nodes.push_back(node);
      }
    }
    return nodes;
  }

  [[nodiscard]] std::vector<NodeIndex> placed() const {
    std::vector<NodeIndex> nodes;
    for (NodeIndex node = 0; node < rows_.size(); ++node) {
      if (rows_[node] != no_row) {
        nodes.push_back(node);
      }
    }
    return nodes;
  }

  /// Gives rows to the switches that such links reach, by their distance.
  void spread(std::vector<NodeIndex> edge, int first_row, int step, bool (*follows)(LinkKind)) {
    for (int tier = 0; !edge.empty(); ++tier) {
      std::vector<NodeIndex> next;
      for (const NodeIndex node : edge) {
        for (const Adjacency::Entry& entry : shape_.at(node)) {
          if (rows_[entry.to] == no_row && topology_.nodes()[entry.to].kind == NodeKind::switch_ &&
              follows(topology_.links()[entry.link].kind)) {
            rows_[entry.to] = first_row + step * std::min(tier, most_tiers - 1);
            next.push_back(entry.to);
          }
        }
      }
      edge = std::move(next);
    }
  }

  const Topology& topology_;
  const Adjacency& shape_;
  std::vector<int> rows_;
};

}  // namespace

std::vector<int> rows_of(const Topology& topology, const Adjacency& shape) { return RowFinder(topology, shape).find(); }

}  // namespace topoplan::write::picture
