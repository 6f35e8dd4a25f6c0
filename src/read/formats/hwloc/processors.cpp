#include "read/formats/hwloc/processors.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/numbers.hpp"
#include "base/words.hpp"

namespace topoplan::read::hwloc {
namespace {

/// The outermost that fit, in the document's order, which is that of hwloc's logical numbers.
template <typename Fits>
void collect(pugi::xml_node object, const Fits& fits, std::vector<pugi::xml_node>& found) {
  for (const pugi::xml_node child : object.children("object")) {
    if (!fits(child)) {
      collect(child, fits, found);
    } else if (found.size() < CpuSet().size()) {
      found.push_back(child);
    }
  }
}

/// `machine` is what uname gives.
std::optional<Processor> processor_of(pugi::xml_node package, std::string_view machine) {
  if (machine == "aarch64" || machine.starts_with("ppc64")) {
    return Processor{.arch = machine == "aarch64" ? "arm64" : "ppc64"};
  }
  Processor make{"x86_64", std::string(info(package, "CPUVendor")),
                 small_number(info(package, "CPUFamilyNumber"), 4095),
                 small_number(info(package, "CPUModelNumber"), 4095)};
  // Linux adds the extended family to the base of 15, and NCCL shifts it first: Zen 3's 25 is NCCL's 175.
  if (make.family > 15) {
    make.family = 15 + 16 * (make.family.value() - 15);
  }
  return machine == "x86_64" || (machine.empty() && make.family) ? std::optional(make) : std::nullopt;
}

/// Empty unless the threads are those of one run of the package's cores. "*" is a whole package that lists none.
std::string cores_within(const Document& document, pugi::xml_node package, const CpuSet& threads) {
  std::vector<pugi::xml_node> cores;
  collect(
      package, [](pugi::xml_node object) { return text_of(object, "type") == "Core"; }, cores);
  if (cores.empty() && document.cpuset(package) == threads) {
    return "*";
  }
  std::vector<std::size_t> places;
  for (std::size_t place = 0; place < cores.size(); ++place) {
    if ((document.cpuset(cores[place]) & threads).any()) {
      places.push_back(place);
    }
  }
  if (places.empty() || places.back() - places.front() + 1 != places.size()) {
    return {};
  }
  return places.size() == 1 ? fmt::to_string(places.front()) : fmt::format("{}-{}", places.front(), places.back());
}

}  // namespace

void describe_processors(const Document& document, std::span<const CpuSet> threads, std::vector<Cpu>& cpus) {
  const pugi::xml_node top = document.root().child("object");
  const std::string_view machine = info(info(top, "Architecture").empty() ? document.root() : top, "Architecture");
  std::vector<pugi::xml_node> packages;
  collect(top, is_package, packages);
  std::vector<CpuSet> sets(packages.size());
  std::ranges::transform(packages, sets.begin(), [&](pugi::xml_node package) { return document.cpuset(package); });
  for (std::size_t cpu = 0; cpu < cpus.size(); ++cpu) {
    const auto set = std::ranges::find_if(sets, [&](const CpuSet& each) { return (each & threads[cpu]).any(); });
    const auto socket = static_cast<std::size_t>(set - sets.begin());
    cpus[cpu].processor = processor_of(set == sets.end() ? top : packages[socket], machine);
    if (set != sets.end() && (*set & threads[cpu]) == threads[cpu]) {
      const std::string cores = cores_within(document, packages[socket], threads[cpu]);
      cpus[cpu].slot = cores.empty() ? "" : fmt::format("{}:{}", socket, cores);
    }
  }
}

}  // namespace topoplan::read::hwloc
