// What an NCCL or RCCL topology file says, before anything is inferred from it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "topoplan/topology.hpp"

namespace topoplan::read::nccl {

/// An <nvlink> or an <xgmi>.
struct Peer {
  std::string target;  ///< A bus id.
  std::optional<std::uint32_t> target_class;
  int count = 1;
  std::size_t line = 0;
};

struct Gpu {
  std::optional<int> number;
  int compute_capability = 0;
  std::string gcn;  ///< Empty if it is not AMD's.
  std::vector<Peer> nvlinks;
  std::vector<Peer> xgmi;
  double c2c_megabytes = 0;  ///< Per second, over all its links to a Grace CPU.
  bool partitioned = false;
};

struct Port {
  std::string name;
  double megabits = 0;  ///< Per second; not positive if unknown.
  bool is_rdma = false;
};

/// A <pci>, or a <nic> that hangs directly under its <cpu> and so has no bus id.
struct Device {
  std::size_t cpu = 0;
  std::optional<std::size_t> parent{};  ///< A place in System::devices before its own.
  std::string bus_id{};
  std::optional<std::uint32_t> pci_class{};
  std::uint32_t vendor = 0;
  std::uint32_t product = 0;
  std::optional<int> generation{};
  std::optional<int> lanes{};
  std::string label{};  ///< Our own attribute, for a NIC's name. NCCL ignores it.
  bool has_children = false;
  std::optional<Gpu> gpu{};
  std::optional<std::vector<Port>> nic{};
  bool has_other_nets = false;  ///< A <net> that is no port of its own.
  std::size_t line = 0;
};

struct Cpu {
  std::size_t host = 0;
  int numa_node = 0;
  std::string cores;
  std::optional<Processor> processor{};
};

struct System {
  std::vector<Cpu> cpus;
  std::vector<Device> devices;
  std::size_t hosts = 0;  ///< Several where NVLink joins machines.
  bool from_rccl = false;
  bool links_switches = false;  ///< It has a <pcilink>.
};

/// A display controller, or the processing accelerator that an MI300 is.
constexpr bool is_gpu_class(std::uint32_t pci_class) { return pci_class >> 16U == 0x03 || pci_class >> 16U == 0x12; }

/// Where the first such element starts, outside comments; npos if there is none.
std::size_t find_element(std::string_view text, std::string_view name, std::size_t from = 0);

/// Reads the <system> element out of any text round it.
System parse_system(std::string_view text);

}  // namespace topoplan::read::nccl
