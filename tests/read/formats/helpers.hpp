#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <string_view>

#include "topoplan/io.hpp"

namespace topoplan::test {

inline testing::AssertionResult refuses(std::string_view text, std::string_view cause,
                                        const LoadOptions& options = {}) {
  try {
    parse_topology(text, options);
  } catch (const Error& error) {
    if (std::string_view(error.what()).find(cause) != std::string_view::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "the message is: " << error.what();
  }
  return testing::AssertionFailure() << "it was accepted";
}

inline bool warns(const Topology& topology, std::string_view part) {
  return std::any_of(topology.warnings().begin(), topology.warnings().end(),
                     [&](const std::string& warning) { return warning.find(part) != std::string::npos; });
}

inline std::string replaced(std::string_view original, std::string_view from, std::string_view to) {
  std::string text(original);
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

inline std::size_t count_of(const Topology& topology, NodeKind kind) {
  return std::count_if(topology.nodes().begin(), topology.nodes().end(),
                       [&](const Node& node) { return node.kind == kind; });
}

/// The first link from one node to the other. Throws if there is none.
inline Link first_link(const Topology& topology, std::string_view from, std::string_view to) {
  const auto found = std::find_if(topology.links().begin(), topology.links().end(), [&](const Link& link) {
    return link.from == topology.index(from) && link.to == topology.index(to);
  });
  return topology.links().at(found - topology.links().begin());
}

/// The nodes from a device up to its CPU. The reader writes each link of the tree from child to parent.
inline std::vector<NodeIndex> ancestors(const Topology& box, NodeIndex node) {
  std::vector<NodeIndex> found;
  while (box.nodes()[node].kind != NodeKind::cpu) {
    const auto up = std::find_if(box.links().begin(), box.links().end(),
                                 [&](const Link& link) { return link.from == node && link.kind != LinkKind::nvlink; });
    node = box.links().at(up - box.links().begin()).to;
    found.push_back(node);
  }
  return found;
}

/// The cell that nvidia-smi would print for this graph, with "CPU" for both PHB and NODE and "SWITCH" for a lone
/// switch, which is PIX or, if it is made of several bridges, PXB.
inline std::string cell_between(const Topology& box, NodeIndex a, NodeIndex b) {
  std::vector<const Link*> to_nvswitch;
  for (const Link& link : box.links()) {
    if (link.kind == LinkKind::nvlink && (link.from == a || link.from == b)) {
      if (link.to == a || link.to == b) {
        return "NV" + std::to_string(link.count);
      }
      if (box.nodes()[link.to].kind == NodeKind::switch_) {
        to_nvswitch.push_back(&link);
      }
    }
  }
  if (to_nvswitch.size() == 2) {
    return "NV" + std::to_string(std::min(to_nvswitch[0]->count, to_nvswitch[1]->count));
  }
  const std::vector<NodeIndex> above_a = ancestors(box, a);
  const std::vector<NodeIndex> above_b = ancestors(box, b);
  const auto meeting = std::find_first_of(above_a.begin(), above_a.end(), above_b.begin(), above_b.end());
  if (meeting == above_a.end()) {
    return "SYS";
  }
  return *meeting == above_a.back() ? "CPU" : above_a.front() == above_b.front() ? "SWITCH" : "PXB";
}

}  // namespace topoplan::test
