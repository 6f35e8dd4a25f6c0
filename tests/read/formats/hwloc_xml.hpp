// Pieces of hwloc XML for made-up machines.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

namespace topoplan::test::xml {

inline std::string sets(int mask) {
  return fmt::format(R"(cpuset="{0:#x}" complete_cpuset="{0:#x}" nodeset="{0:#x}" complete_nodeset="{0:#x}")", mask);
}

/// Its gp_index is 100 + index.
inline std::string package(int index, const std::string& devices, std::string_view model = "Xeon") {
  return fmt::format(R"(<object type="Package" os_index="{0}" {1} gp_index="10{0}"><info name="CPUModel" value="{3}"/>
<object type="NUMANode" os_index="{0}" {1} local_memory="1073741824"/><object type="PU" os_index="{0}" {1}/>
<object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="000{0}:[00-0f]">{2}</object></object>)",
                     index, sets(1 << index), devices, model);
}

inline std::string port(const std::string& address, double speed, const std::string& below) {
  return fmt::format(R"(<object type="Bridge" bridge_type="1-1" depth="1" bridge_pci="0000:[01-0f]" pci_busid="{}"
pci_type="0604 [0000:0000] [0000:0000] 00" pci_link_speed="{}">{}</object>)",
                     address, speed, below);
}

/// In version 2, type 1 is a GPU, 2 a network interface and 3 an RDMA device.
inline std::string os_device(std::string_view name, int type, int gp_index = 999) {
  return fmt::format(R"(<object type="OSDev" name="{}" osdev_type="{}" gp_index="{}"/>)", name, type, gp_index);
}

inline std::string card(const std::string& address, std::string_view type, double speed,
                        const std::string& below = "") {
  return fmt::format(
      R"(<object type="PCIDev" pci_busid="{}" pci_type="{} [0000:0000] 00" pci_link_speed="{}">{}</object>
)",
      address, type, speed, below);
}

inline std::string machine(const std::string& first, const std::string& second, const std::string& matrices = "") {
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0"><object type="Machine" os_index="0" {} allowed_cpuset="0x3" allowed_nodeset="0x3">
<info name="HostName" value="box"/>{}{}</object>{}</topology>)",
                     sets(3), first, second, matrices);
}

}  // namespace topoplan::test::xml
