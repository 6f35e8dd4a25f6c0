// Builds a board of four GPUs, one of whose NVLinks is down, and asks what is wrong with it.
#include <topoplan/doctor.hpp>
#include <topoplan/topology.hpp>

#include <iostream>

int main() {
  using namespace topoplan;
  Topology board;
  for (const char* id : {"gpu0", "gpu1", "gpu2", "gpu3"}) {
    const NodeIndex added = board.add_node({.id = id, .kind = NodeKind::cuda, .host = "box"});
    for (NodeIndex earlier = 0; earlier < added; ++earlier) {
      const LinkStatus status = earlier == 2 ? LinkStatus::inactive : LinkStatus::active;
      board.add_link(earlier, added, {.kind = LinkKind::nvlink, .bandwidth = 50_GBps, .count = 2, .status = status});
    }
  }

  for (const Finding& finding : doctor(board)) {
    std::cout << to_string(finding.severity) << ": " << finding.message << '\n'
              << "  cost: " << finding.cost << '\n'
              << "  fix:  " << finding.fix << '\n';
  }
}
