#include "read/formats/hwloc/nics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "model/far_nics.hpp"
#include "read/formats/efa.hpp"

namespace topoplan::read::hwloc {
namespace {

constexpr std::uint32_t mellanox = 0x15b3;
constexpr std::uint32_t cray = 0x17db;

bool is_virtual_function(const Nic& nic) {
  constexpr auto connectx =
      std::to_array<std::uint32_t>({0x1004, 0x1012, 0x1014, 0x1016, 0x1018, 0x101a, 0x101c, 0x101e});
  return nic.name.find("Virtual Function") != std::string::npos ||
         (nic.type.vendor == mellanox && std::ranges::count(connectx, nic.type.device) > 0);
}

/// NCCL takes only the ports in the state IBV_PORT_ACTIVE, which is 4.
std::vector<Port> ports_of(pugi::xml_node rdma_device) {
  constexpr std::size_t most_ports = 16;
  std::vector<Port> ports;
  while (ports.size() < most_ports) {
    const std::string_view state = info(rdma_device, fmt::format("Port{}State", ports.size() + 1).c_str());
    if (state.empty()) {
      break;
    }
    ports.push_back({.is_down = state != "4"});
  }
  ports.resize(std::max<std::size_t>(ports.size(), 1));
  return ports;
}

bool is_up(const Nic& nic) { return !std::ranges::all_of(nic.ports, &Port::is_down); }
bool is_efa(const Nic& nic) { return aws::is_efa(nic.type.vendor, nic.type.device); }

/// Slingshot has no verbs device, and a file without OS devices shows none.
bool bypasses_kernel(const Nic& nic) {
  return nic.rdma || is_efa(nic) || nic.type.vendor == cray || nic.type.device_class == 0x0207 ||
         nic.type.device_class == 0x0c06;
}

class Preferences {
 public:
  explicit Preferences(const std::vector<Nic>& nics) {
    for (const Nic& nic : nics) {
      if (is_up(nic) && bypasses_kernel(nic)) {
        has_rdma_ = true;
        has_efa_ = has_efa_ || is_efa(nic);
        if (!nic.is_virtual) {
          (nic.has_interface ? usable_cards_ : bare_cards_).insert(card_of(nic));
        }
      }
    }
  }

  [[nodiscard]] bool passes_over(const Nic& nic) const {
    if (has_efa_) {
      return !is_efa(nic);
    }
    // A container that was given a virtual function sees its card's physical one too, but without an interface.
    if (nic.is_virtual &&
        (usable_cards_.contains(card_of(nic)) || (!nic.has_interface && bare_cards_.contains(card_of(nic))))) {
      return true;
    }
    return has_rdma_ && nic.has_interface && !bypasses_kernel(nic);
  }

 private:
  /// "0000:3b" of "0000:3b:01.2".
  static std::string card_of(const Nic& nic) { return nic.slot.bus_id.substr(0, nic.slot.bus_id.rfind(':')); }

  bool has_rdma_ = false;
  bool has_efa_ = false;
  std::set<std::string> usable_cards_;
  std::set<std::string> bare_cards_;
};

LinkProperties link_of(const Port& port, const Nic& nic, const Machine& machine, Topology& box) {
  LinkProperties link{.kind = LinkKind::network, .bandwidth = port.rate};
  if (!port.rate && is_efa(nic)) {
    const auto& gpus = machine.accelerators;
    link = aws::efa_port(nic.type.device, gpus.size(), gpus.empty() ? std::nullopt : gpus.front().model);
    if (link.bandwidth_origin == Origin::assumed) {
      box.warn(aws::efa_rate_assumed);
    }
  }
  link.status = port.is_down ? LinkStatus::inactive : LinkStatus::active;
  return link;
}

}  // namespace

/// osdev_type is a number up to version 2, and a set of bits from version 3.
Nic read_nic(pugi::xml_node device, const Slot& slot, PciType type, int version) {
  Nic nic{.slot = slot, .type = type, .name = std::string(info(device, "PCIDevice"))};
  nic.is_virtual = is_virtual_function(nic);
  for (const pugi::xml_node child : device.children("object")) {
    const unsigned kind = child.attribute("osdev_type").as_uint();
    const bool rdma = version < 3 ? kind == 3 : (kind & 32U) != 0;
    const bool interface = !rdma && (version < 3 ? kind == 2 : (kind & 16U) != 0);
    nic.has_interface = nic.has_interface || interface;
    if (rdma && !nic.rdma) {
      nic.os_name = text_of(child, "name");
      nic.rdma = true;
      nic.ports = ports_of(child);
    } else if (interface && nic.os_name.empty()) {
      nic.os_name = text_of(child, "name");
    }
  }
  return nic;
}

std::vector<std::vector<LinkProperties>> network_links(const Machine& machine, Topology& box) {
  const Preferences preferences(machine.nics);
  std::vector<std::vector<LinkProperties>> links;
  bool shows_cables = false;
  for (const Nic& nic : machine.nics) {
    links.emplace_back();
    for (const Port& port : nic.ports) {
      const LinkProperties link = preferences.passes_over(nic) ? idle_port : link_of(port, nic, machine, box);
      shows_cables = shows_cables || (link.status == LinkStatus::active && (link.bandwidth || nic.ports.size() > 1));
      links.back().push_back(link);
    }
  }
  // A link that tells nothing is left out, unless its NIC would then seem to be the one without a cable.
  for (std::size_t nic = 0; nic < links.size(); ++nic) {
    if (!shows_cables || !machine.nics[nic].rdma) {
      std::erase(links[nic], LinkProperties{.kind = LinkKind::network});
    }
  }
  return links;
}

}  // namespace topoplan::read::hwloc
