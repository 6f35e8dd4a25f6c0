// Access Control Services, with which a PCI bridge sends traffic between peers up to the CPU. The registers are those
// of the PCI Express Base Specification, as Linux's pci_regs.h has them.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <map>

#include "advise/doctor/checks.hpp"
#include "advise/doctor/prose.hpp"

namespace topoplan::advise::diagnosis {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t config_size = 4096;
constexpr std::size_t first_extended = 0x100;
constexpr unsigned acs_id = 0x000d;
constexpr std::size_t acs_control = 6;
constexpr unsigned acs_redirects = 0x0004U | 0x0008U;  // Of requests and of completions.

/// Such as "0000:3b:00.0". Nothing else reaches a path or a shell line.
bool is_bus_id(std::string_view name) {
  return name.size() >= 12 && name[name.size() - 2] == '.' && std::count(name.begin(), name.end(), ':') == 2 &&
         name.find_first_not_of("0123456789abcdef:.") == std::string_view::npos;
}

/// Nothing if it cannot be read: the kernel shows users other than root only the first 64 bytes.
std::optional<bool> redirects(const fs::path& bridge) {
  std::array<char, config_size> config{};
  std::ifstream file(bridge / "config", std::ios::binary);
  file.read(config.data(), config.size());
  if (static_cast<std::size_t>(file.gcount()) < first_extended) {
    return std::nullopt;
  }
  const auto word = [&](std::size_t at) {
    return static_cast<unsigned>(static_cast<unsigned char>(config.at(at))) |
           static_cast<unsigned>(static_cast<unsigned char>(config.at(at + 1))) << 8U;
  };
  std::size_t at = first_extended;
  // A broken list may run in a circle.
  for (std::size_t step = 0; step < config_size / 4 && at >= first_extended && at + 8 <= config_size; ++step) {
    if (word(at) == acs_id) {
      return (word(at + acs_control) & acs_redirects) != 0;
    }
    at = word(at + 2) >> 4U & 0xffcU;
  }
  return false;
}

struct Bridge {
  fs::path root_port;  ///< Which may be the bridge itself.
  Nodes devices;
};

/// A device's folder lies inside those of the bridges above it.
std::map<fs::path, Bridge> bridges_above(const Anatomy& anatomy, const Nodes& devices, const fs::path& sysfs) {
  std::map<fs::path, Bridge> bridges;
  for (const NodeIndex device : devices) {
    const std::string& bus_id = anatomy.node(device).bus_id;
    std::error_code absent;
    const fs::path folder = is_bus_id(bus_id) ? fs::canonical(sysfs / "bus/pci/devices" / bus_id, absent) : fs::path();
    std::vector<fs::path> chain;
    for (fs::path above = folder.parent_path(); is_bus_id(above.filename().string()); above = above.parent_path()) {
      chain.push_back(above);
    }
    for (const fs::path& bridge : chain) {
      bridges[bridge].root_port = chain.back();
      bridges[bridge].devices.push_back(device);
    }
  }
  return bridges;
}

struct Ports {
  std::vector<std::string> bus_ids;
  Nodes devices;
};

Finding redirecting(const Anatomy& anatomy, Ports ports, bool within_switch) {
  std::sort(ports.devices.begin(), ports.devices.end());
  ports.devices.erase(std::unique(ports.devices.begin(), ports.devices.end()), ports.devices.end());
  return {
      .severity = within_switch ? Severity::fault : Severity::warning,
      .check = "acs",
      .message = fmt::format("ACS redirects the peer-to-peer traffic of {}", anatomy.ids(ports.devices)),
      .evidence = fmt::format("request or completion redirect is on at the {} {}",
                              within_switch ? "switch ports" : "bridges", first_few(ports.bus_ids, ", ")),
      .cost = within_switch ? "traffic between a switch's devices goes up to the CPU and back, sharing one uplink"
                            : "traffic between devices passes the IOMMU, which on some boards is slow or hangs",
      .fix = fmt::format("on bare metal that isolates no guests, turn ACS off in the firmware or, as root until the "
                         "next boot: for port in {}; do setpci -s $port ECAP_ACS+0x6.w=0000; done",
                         fmt::join(ports.bus_ids, " ")),
      .nodes = ports.devices};
}

}  // namespace

void check_acs(const Anatomy& anatomy, const std::string& sysfs, Findings& findings) {
  Nodes devices;
  for (const Host& host : anatomy.hosts()) {
    const Nodes nics = host.ranks.empty() ? Nodes() : anatomy.nics().compute_nics(host);
    devices.insert(devices.end(), host.ranks.begin(), host.ranks.end());
    devices.insert(devices.end(), nics.begin(), nics.end());
  }
  if (devices.size() < 2) {
    return;
  }
  const std::map<fs::path, Bridge> bridges = bridges_above(anatomy, devices, sysfs);
  std::map<bool, Ports> by_harm;
  std::vector<std::string> unread;
  for (const auto& [path, bridge] : bridges) {
    const std::optional<bool> is_on = redirects(path);
    if (!is_on) {
      unread.push_back(path.filename().string());
    } else if (*is_on) {
      // If peers share its root port from elsewhere, a switch could have joined them without the CPU.
      Ports& ports = by_harm[bridges.at(bridge.root_port).devices.size() > bridge.devices.size()];
      ports.bus_ids.push_back(path.filename().string());
      ports.devices.insert(ports.devices.end(), bridge.devices.begin(), bridge.devices.end());
    }
  }
  for (const auto& [within_switch, ports] : by_harm) {
    findings.push_back(redirecting(anatomy, ports, within_switch));
  }
  if (!unread.empty()) {
    findings.push_back({.check = "acs-unknown",
                        .message = "ACS was not checked, because only root can read it",
                        .evidence = "the configuration space is hidden at " + first_few(unread),
                        .cost = "if it is on, traffic between devices takes a detour through the CPU",
                        .fix = "run `topoplan doctor local` as root, outside any container"});
  }
}

}  // namespace topoplan::advise::diagnosis
