// What `nvidia-smi topo -m` says, before anything is inferred from it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "read/formats/named_gpus.hpp"
#include "topoplan/units.hpp"

namespace topoplan::read::nvidia_smi {

/// From near to far along the PCIe tree. An NVLink hides where its pair is in that tree.
enum class Relation : std::uint8_t { self, pix, pxb, phb, node, sys, nvlink };

struct Cell {
  Relation relation = Relation::self;
  int nvlinks = 0;

  bool operator==(const Cell&) const = default;
};

/// As nvidia-smi prints it.
std::string to_string(Cell cell);

/// What `nvidia-smi nvlink -s` says of one GPU.
struct Ports {
  std::size_t line = 0;
  int listed = 0;  ///< One more than the highest link number.
  int active = 0;
  bool none_active = false;  ///< Said in one line, with no list.
  std::optional<Bandwidth> slowest{};
};

struct Device {
  std::string label;  ///< GPU0, NIC0 or mlx5_0.
  bool is_gpu = false;
  int ordinal = 0;
  std::string nic_name{};  ///< The RDMA device, where the label or the legend gives it.
  std::size_t line = 0;
  std::vector<Cell> cells{};  ///< One for each device.
  std::string cores{};        ///< The whole CPU affinity.
  /// The first number in each affinity column, which is enough to tell NUMA nodes apart.
  std::optional<int> first_cpu{};
  std::optional<int> numa_node{};
  std::optional<int> own_numa_node{};  ///< Of a GPU whose memory is coherent with its CPU's.
  std::optional<Ports> ports{};
  std::set<std::size_t> unreachable{};  ///< The places of the GPUs to which peer access is off.
};

/// A product name from a list of GPUs in the same text, as `nvidia-smi -L` and bug report scripts print.
struct ListedGpu {
  std::string name;
  std::size_t line = 0;
};

/// Square and made symmetric, with at least one GPU. Only between two NICs may a cell be unknown, which reads as
/// `nvlink` with no links, since it too says nothing of the PCIe tree.
struct Matrix {
  static constexpr std::size_t max_devices = 1024;

  std::vector<Device> devices;
  std::vector<ListedGpu> listed_gpus;
  std::vector<NamedGpu> named_gpus;  ///< Anywhere in the text, in a list or not.
  bool says_soc = false;             ///< The word for SYS in drivers from before PCIe Gen4.
  std::vector<std::string> warnings;
};

}  // namespace topoplan::read::nvidia_smi
