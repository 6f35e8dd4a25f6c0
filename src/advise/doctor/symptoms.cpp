// What a reader or a driver said of the machine that the graph cannot show.
#include "model/symptoms.hpp"

#include <array>

#include "advise/doctor/checks.hpp"
#include "advise/doctor/prose.hpp"

namespace topoplan::advise::diagnosis {
namespace {

struct DriverReport {
  Symptom symptom;
  std::string_view check;
  std::string_view cost;
  std::string_view fix;
};

constexpr auto driver_reports = std::to_array<DriverReport>({
    {Symptom::fabric_not_ready, "nvlink-fabric", "CUDA fails to start, or NCCL silently falls back from NVLink",
     "look at Fabric in `nvidia-smi -q`; start nvidia-fabricmanager or, in a rack, the switch trays' manager, and read "
     "its log"},
    {Symptom::fabric_degraded, "nvlink-fabric", "a collective waits for the GPU with the least NVLink bandwidth",
     "look at Fabric in `nvidia-smi -q` and at the fabric manager's log; reset the GPUs, and have the switches "
     "serviced if it persists"},
    {Symptom::gpu_lost, "missing-gpu", "jobs that need it fail",
     "read the kernel's log for its Xid; restart the host, and have the GPU serviced if it is still missing"},
    {Symptom::mig_enabled, "mig", "such a GPU uses no NVLink, and a job cannot take it whole",
     "turn MIG off with `nvidia-smi -mig 0`"},
});

Nodes named_in(const Topology& topology, std::string text) {
  std::ranges::replace_if(
      text, [](char letter) { return letter == ',' || letter == ':'; }, ' ');
  Nodes nodes;
  for (const std::string_view word : words::split(text, ' ')) {
    if (const auto node = topology.find(word)) {
      nodes.push_back(*node);
    }
  }
  return nodes;
}

void check_unseen_links(const Anatomy& anatomy, Findings& findings) {
  const std::string* warning = unseen_links(anatomy.topology());
  const bool has_peers = std::ranges::any_of(anatomy.hosts(), [](const Host& host) { return host.ranks.size() > 1; });
  if (warning != nullptr && has_peers) {
    findings.push_back(
        {.check = "links-unseen",
         .message = "the links between the GPUs were not checked, as the input does not show them",
         .evidence = *warning,
         .cost = "a link that is down goes unseen",
         .fix = "run `topoplan doctor local` on the machine, or give the matrix of nvidia-smi or amd-smi",
         .nodes = anatomy.ranks()});
  }
}

}  // namespace

const std::string* unseen_links(const Topology& topology) {
  return note_of(topology, {Symptom::bare_skeleton, Symptom::completed_skeleton, Symptom::nvlinks_not_shown,
                            Symptom::xgmi_not_shown, Symptom::xgmi_placeholders});
}

void check_symptoms(const Anatomy& anatomy, Findings& findings) {
  for (const std::string& warning : anatomy.topology().warnings()) {
    for (const DriverReport& report : driver_reports) {
      if (symptom_of(warning) == report.symptom) {
        // A job of one rank can be meant for a MIG instance.
        const bool by_choice = report.symptom == Symptom::mig_enabled && anatomy.ranks().size() < 2;
        findings.push_back({.severity = by_choice ? Severity::warning : Severity::fault,
                            .check = std::string(report.check),
                            .message = std::string(lead_of(report.symptom)),
                            .evidence = warning,
                            .cost = std::string(report.cost),
                            .fix = std::string(report.fix),
                            .nodes = named_in(anatomy.topology(), warning)});
      }
    }
  }
  check_unseen_links(anatomy, findings);
}

}  // namespace topoplan::advise::diagnosis
