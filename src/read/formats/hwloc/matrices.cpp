#include "read/formats/hwloc/matrices.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>
#include <sstream>

#include "base/messages.hpp"
#include "base/words.hpp"
#include "model/symptoms.hpp"

namespace topoplan::read::hwloc {
namespace {

using To = Wire::To;
/// From an accelerator to something. Partitions of one GPU share their entries, and a pair of GPUs has one.
using Entries = std::map<std::tuple<std::size_t, To, std::size_t>, double>;

constexpr double megabyte = 1e6;
constexpr double xgmi_placeholder = 100'000;

std::istringstream joined(pugi::xml_node matrix, const char* name) {
  std::string text;
  for (const pugi::xml_node piece : matrix.children(name)) {
    text.append(piece.child_value()).push_back(' ');
  }
  return std::istringstream(text);
}

std::vector<Ends::mapped_type> objects_of(const Document& document, pugi::xml_node matrix, const Ends& ends) {
  std::vector<Ends::mapped_type> objects;
  std::istringstream indexes = joined(matrix, "indexes");
  for (std::string word; indexes >> word;) {
    const auto found = ends.find(word.substr(word.find(':') + 1));  // "OSDev:332" or "332"
    if (found == ends.end()) {
      document.fail(matrix, fmt::format("the matrix names object {}, which is no GPU on the PCI bus, CPU or switch of "
                                        "this file; export it with `lstopo --whole-io --of xml`",
                                        excerpt(word)));
    }
    objects.push_back(found->second);
  }
  return objects;
}

Entries entries_of(const Document& document, const char* name, const Ends& ends) {
  const pugi::xml_node matrix = document.root().find_child_by_attribute("name", name);
  const auto objects = objects_of(document, matrix, ends);
  std::istringstream values = joined(matrix, "u64values");
  const std::string wrong = fmt::format("{0} must hold {1} x {1} whole numbers", name, objects.size());
  Entries entries;
  std::string word;
  for (const auto& from : objects) {
    for (const auto& to : objects) {
      const auto value = values >> word ? words::whole_number(word) : std::nullopt;
      if (!value || *value > 1'000'000'000) {
        document.fail(matrix, wrong);
      }
      if (const auto [near, far] = std::minmax(from, to); *value > 0 && near != far && near.first == To::accelerator) {
        double& entry = entries[{near.second, far.first, far.second}];
        entry = std::max(entry, static_cast<double>(*value));
      }
    }
  }
  if (values >> word) {
    document.fail(matrix, wrong);
  }
  return entries;
}

LinkProperties reported_nvlink(const Accelerator& gpu, double megabytes) {
  LinkProperties link = hardware::link(LinkKind::nvlink, Bandwidth(megabytes * megabyte));
  link.bandwidth_origin = Origin::reported;
  if (gpu.model && gpu.model->nvlinks > 0) {
    link.generation = gpu.model->nvlink_generation;
    const double one = hardware::nvlink(*link.generation, 1).bandwidth.value().bytes_per_second();
    link.count = static_cast<int>(std::clamp(std::round(megabytes * megabyte / one), 1.0, 1e6));
  }
  return link;
}

/// As after hwloc's transitive closure, which gives every pair behind a switch the GPU's whole rate.
bool exceeds_ports(const Entries& entries, const Machine& machine) {
  std::vector<long> used(machine.accelerators.size());
  for (const auto& [key, megabytes] : entries) {
    const auto [from, kind, to] = key;
    const int count = reported_nvlink(machine.accelerators[from], megabytes).count;
    used[from] += count;
    if (kind == To::accelerator) {
      used[to] += count;
    }
  }
  return !std::equal(used.begin(), used.end(), machine.accelerators.begin(),
                     [](long count, const Accelerator& gpu) { return !gpu.model || count <= gpu.model->nvlinks; });
}

void add_nvlinks(const Entries& entries, Machine& machine) {
  if (exceeds_ports(entries, machine)) {
    machine.warnings.push_back(std::string(lead_of(Symptom::overfull_matrix)) + ", so it was left out");
    return;
  }
  std::map<std::size_t, double> switched;
  std::map<std::size_t, std::set<std::size_t>> gpus_of_switch;
  for (const auto& [key, megabytes] : entries) {
    if (const auto [from, kind, to] = key; kind == To::hub) {
      switched[from] += megabytes;
      gpus_of_switch[to].insert(from);
    } else {
      machine.wires.push_back({from, kind, to, reported_nvlink(machine.accelerators[from], megabytes)});
    }
  }
  const bool split = std::none_of(gpus_of_switch.begin(), gpus_of_switch.end(),
                                  [&](const auto& entry) { return entry.second.size() == switched.size(); });
  for (const auto& [from, megabytes] : switched) {
    const Accelerator& gpu = machine.accelerators[from];
    machine.wires.push_back({from, To::hub, nvswitch(machine, gpu), reported_nvlink(gpu, megabytes)});
  }
  if (split && !switched.empty()) {
    machine.warnings.emplace_back(
        "hwloc does not show links between NVSwitches; assumed that the boards' NVSwitches are joined at full rate, as "
        "in a "
        "DGX-2");
  }
}

void add_xgmi(const Entries& rates, const Entries& hops, Machine& machine) {
  const bool placeholder =
      std::all_of(rates.begin(), rates.end(), [](const auto& entry) { return entry.second == xgmi_placeholder; });
  for (const auto& [key, megabytes] : rates) {
    const auto [from, kind, to] = key;
    if (const auto far = hops.find(key); kind != To::hub && (far == hops.end() || far->second == 1)) {
      LinkProperties link = hardware::link(LinkKind::xgmi, Bandwidth(megabytes * megabyte));
      link.bandwidth_origin = placeholder ? Origin::assumed : Origin::reported;
      machine.wires.push_back({from, kind, to, link});
    }
  }
}

}  // namespace

void read_matrices(const Document& document, const Ends& ends, Machine& machine) {
  add_nvlinks(entries_of(document, "NVLinkBandwidth", ends), machine);
  add_xgmi(entries_of(document, "XGMIBandwidth", ends), entries_of(document, "XGMIHops", ends), machine);
}

}  // namespace topoplan::read::hwloc
