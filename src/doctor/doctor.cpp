#include "topoplan/doctor.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace topoplan {

std::string_view to_string(Severity severity) { return severity == Severity::fault ? "fault" : "warning"; }

std::vector<Finding> doctor(const Topology& topology, const DoctorRequest& /*request*/) {
  std::vector<Finding> findings;
  for (const Link& link : topology.links()) {
    if (link.status == LinkStatus::inactive) {
      findings.push_back({.severity = Severity::fault,
                          .check = "inactive-link",
                          .message = fmt::format("the link between {} and {} is down", topology.nodes()[link.from].id,
                                                 topology.nodes()[link.to].id),
                          .evidence = fmt::format("{} {} lanes are inactive", link.count, to_string(link.kind)),
                          .cost = link.bandwidth ? to_string(*link.bandwidth) + " each way" : "",
                          .fix = "reset both ends, and reseat the link if it stays down",
                          .nodes = {link.from, link.to}});
    }
  }
  return findings;
}

bool has_fault(std::span<const Finding> findings) {
  return std::any_of(findings.begin(), findings.end(),
                     [](const Finding& finding) { return finding.severity == Severity::fault; });
}

}  // namespace topoplan
