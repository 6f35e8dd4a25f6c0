// One host's parts before they become a graph. hwloc's XML fills it in, and `local` corrects it from the drivers.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/hardware.hpp"
#include "topoplan/io.hpp"

namespace topoplan::read::hwloc {

/// A NUMA domain that has cores.
struct Cpu {
  std::string name{};
  std::string cores{};
  Bytes memory{};
  std::optional<Processor> processor{};
  std::string slot{};
};

/// Where something hangs in the PCIe tree.
struct Slot {
  std::string bus_id{};
  std::optional<std::size_t> above{};  ///< In Machine::switches; nothing on a root port.
  std::optional<std::size_t> cpu{};    ///< Nothing if the source does not tell.
  std::optional<Bandwidth> rate{};
  std::optional<int> generation{};
};

struct Accelerator {
  Slot slot{};
  NodeKind kind = NodeKind::cuda;
  std::string id{};
  int ordinal = 0;
  std::string name{};  ///< As its driver or its PCI id gives it.
  std::optional<hardware::GpuModel> model{};
  std::optional<Bytes> memory{};
  std::optional<double> gflops{};  ///< Where there is no model.
  bool forwards = false;
  std::optional<int> unmasked_ordinal{};
};

struct PciType {
  std::uint32_t device_class = 0;
  std::uint32_t vendor = 0;
  std::uint32_t device = 0;
};

struct Port {
  std::optional<Bandwidth> rate{};
  bool is_down = false;
};

struct Nic {
  Slot slot{};
  PciType type{};
  std::string os_name{};  ///< Its RDMA device or else its network interface; empty if it shows neither.
  std::string name{};
  bool rdma = false;
  bool has_interface = false;
  bool is_virtual = false;  ///< A virtual function of SR-IOV.
  std::vector<Port> ports{Port()};
};

/// A link of the accelerators' own fabric.
struct Wire {
  enum class To : std::uint8_t { accelerator, cpu, hub };

  std::size_t from = 0;  ///< In Machine::accelerators.
  To kind = To::accelerator;
  std::size_t to = 0;  ///< In the list that `kind` names.
  LinkProperties link{};
};

struct Machine {
  std::string host;
  std::string slurm_name;
  std::vector<Cpu> cpus;
  std::vector<Slot> switches;
  std::vector<Accelerator> accelerators;
  std::vector<Nic> nics;
  std::vector<Node> hubs;  ///< The fabric's switches.
  std::vector<Wire> wires;
  bool shows_nvswitch = false;  ///< On the PCI bus.
  std::vector<std::string> warnings;
};

/// What the file states, with its link matrices as wires. `gpu` overrides the GPUs' model. Throws Error.
Machine parse(std::string_view text, std::string_view gpu = {});

/// Adds the links that hwloc is known to leave out, and replaces its placeholders, with a warning for each.
void complete_fabric(Machine& machine, std::optional<NvlinkWiring> wiring);

/// Accelerators come first, in their order. `pcie_generation` serves links that report no rate.
Topology to_topology(const Machine& machine, std::optional<int> pcie_generation);

/// Traffic is striped over all of a host's NVSwitches, so they are one hub. Returns its place, adding it if need be.
std::size_t nvswitch(Machine& machine, const Accelerator& gpu);

}  // namespace topoplan::read::hwloc
