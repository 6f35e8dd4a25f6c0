#include "write/configure/nccl_cpu.hpp"

#include <fmt/format.h>

#include "base/words.hpp"
#include "write/configure/pci_attributes.hpp"

namespace topoplan::write::configure {
namespace {

constexpr std::string_view x86 = "x86_64";
constexpr std::string_view amd_name = "AuthenticAMD";

/// Only Grace has C2C to a GPU, and only POWER has NVLink.
std::string_view likely_arch(const NcclHost& host, const std::string& name) {
  for (const auto& [far, links] : host.part(host.gpus().front()).fabric) {
    if (host.node(far).kind == NodeKind::cpu) {
      return links.front()->kind == LinkKind::other ? "arm64" : "ppc64";
    }
  }
  if (name.find("grace") != std::string::npos || name.find("neoverse") != std::string::npos) {
    return "arm64";
  }
  return name.starts_with("power") ? "ppc64" : x86;
}

/// NCCL takes the rate between Intel's sockets from the model: here Skylake, Ice Lake or Sapphire Rapids.
int likely_intel_model(const NcclHost& host) {
  const Link* slot = host.part(host.gpus().front()).uplink;
  const int generation = slot == nullptr ? 3 : slot->generation.value_or(3);
  return generation <= 3 ? 85 : generation == 4 ? 106 : 143;
}

Processor completed(Processor make, const NcclHost& host, const std::string& name) {
  if (make.arch != x86 && make.arch != "arm64" && make.arch != "ppc64") {
    make = {.arch = std::string(likely_arch(host, name))};
  }
  if (make.arch != x86) {
    return make;
  }
  if (make.vendor.empty()) {
    const bool is_amd = name.find("amd") != std::string::npos || name.find("epyc") != std::string::npos;
    make.vendor = is_amd ? amd_name : "GenuineIntel";
  }
  // AMD's is Milan.
  make.family = make.family.value_or(make.vendor == amd_name ? 175 : 6);
  make.model = make.model.value_or(make.vendor == amd_name ? 1 : likely_intel_model(host));
  return make;
}

}  // namespace

std::string make_attributes(NcclHost& host, NodeIndex cpu) {
  const Node node = cpu == no_cpu ? Node() : host.node(cpu);
  const Processor make = completed(node.processor.value_or(Processor()), host, words::lower(node.name));
  std::string text = fmt::format(R"(arch="{}")", make.arch);
  if (make.arch == x86) {
    text += fmt::format(R"( vendor="{}" familyid="{}" modelid="{}")", attribute_text(make.vendor), make.family.value(),
                        make.model.value());
  }
  if (make != node.processor) {
    host.warn(fmt::format("NCCL needs the CPU's make, which the topology does not give in full; assumed {}", text));
  }
  return text;
}

}  // namespace topoplan::write::configure
