#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <vector>

#include "support/run.hpp"
#include "topoplan/cluster.hpp"
#include "topoplan/doctor.hpp"
#include "topoplan/io.hpp"

namespace topoplan::test {

using Checks = std::vector<std::string>;

/// The findings on a topology.
class Diagnosis {
 public:
  explicit Diagnosis(Topology topology, const RankSelection& ranks = {}, const std::string& sysfs = {})
      : topology_(std::move(topology)), findings_(doctor(topology_, {select_ranks(topology_, ranks), sysfs})) {}

  [[nodiscard]] Checks faults() const { return checks(Severity::fault); }
  [[nodiscard]] Checks warnings() const { return checks(Severity::warning); }
  [[nodiscard]] const std::vector<Finding>& findings() const { return findings_; }

  /// The first finding of this check. Throws if there is none.
  [[nodiscard]] const Finding& of(std::string_view check) const {
    const auto is_it = [&](const Finding& finding) { return finding.check == check; };
    return findings_.at(std::find_if(findings_.begin(), findings_.end(), is_it) - findings_.begin());
  }

  [[nodiscard]] std::string ids_of(std::string_view check) const {
    std::string ids;
    for (const NodeIndex node : of(check).nodes) {
      ids += (ids.empty() ? "" : " ") + topology_.nodes()[node].id;
    }
    return ids;
  }

 private:
  [[nodiscard]] Checks checks(Severity severity) const {
    Checks names;
    for (const Finding& finding : findings_) {
      if (finding.severity == severity) {
        names.push_back(finding.check);
      }
    }
    return names;
  }

  Topology topology_;
  std::vector<Finding> findings_;
};

/// `nvidia-smi topo -m`, with the cell that `cell` gives for each pair a < b of devices. NICs follow the GPUs.
template <typename Cell>
std::string matrix(int gpus, int nics, Cell cell) {
  std::string text;
  for (int row = 0; row < gpus + nics; ++row) {
    text += row < gpus ? fmt::format("GPU{}", row) : fmt::format("NIC{}", row - gpus);
    for (int column = 0; column < gpus + nics; ++column) {
      text +=
          fmt::format("\t{}", row == column ? "X" : std::string(cell(std::min(row, column), std::max(row, column))));
    }
    text += '\n';
  }
  return text;
}

/// A <pci> of NCCL's XML, on a line of its own.
inline std::string pci(int bus, std::string_view pci_class, std::string_view speed, int width,
                       const std::string& inside = {}) {
  return fmt::format(
      "<pci busid=\"0000:{:02x}:00.0\" class=\"{}\" link_speed=\"{} GT/s\" link_width=\"{}\">\n{}</pci>\n", bus,
      pci_class, speed, width, inside);
}
inline std::string gpu_pci(int number, std::string_view speed = "16", int width = 16) {
  return pci(0x10 + number, "0x030200", speed, width, fmt::format(R"(<gpu dev="{}" sm="89"/>)", number));
}
inline std::string nic_pci(int number, int megabits = 200'000, int width = 16) {
  return pci(0x40 + number, "0x020700", "16", width,
             fmt::format(R"(<nic><net name="mlx5_{0}" dev="{0}" speed="{1}"/></nic>)", number, megabits));
}
inline std::string switch_pci(int number, const std::string& inside, std::string_view speed = "16", int width = 16) {
  return pci(0x80 + number, "0x060400", speed, width, inside);
}
/// Its first <pci> is on line 3.
inline Topology nccl_box(const std::string& devices) {
  return parse_topology("<system version=\"1\">\n<cpu numaid=\"0\">\n" + devices + "</cpu>\n</system>\n");
}

/// A copy in which `edit` has changed each link, or dropped it by returning false.
template <typename Edit>
Topology rewired(const Topology& topology, Edit edit) {
  Topology copy;
  for (const Node& node : topology.nodes()) {
    copy.add_node(node);
  }
  for (Link link : topology.links()) {
    if (edit(link)) {
      copy.add_link(link);
    }
  }
  return copy;
}

}  // namespace topoplan::test
