// The logical mesh that a program shards over, from an AWS Neuron instance and the cores that it can see.
//
//   const Mesh half = mesh("trn1.32xlarge", parse_cores("0-15"));  // ring(8), 2 cores on each chip
//   const Mesh here = visible_mesh("local");
//
// Everything here throws Error on bad input. docs/reference/neuron.md has the rules.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "topoplan/error.hpp"

namespace topoplan {

struct MeshOptions {
  /// Physical cores to an id, 1 or 2 (`--lnc`). Else the runtime's variables say, else a neuron-ls listing, else it
  /// is 1.
  std::optional<int> lnc{};
  std::optional<int> cores_per_chip{};  ///< Physical ones, of an unknown family (`--cores-per-chip`).
};

struct MeshAxis {
  std::string fabric;  ///< chip_x, chip_y, chip_z or core.
  int size = 0;
  std::string geometry;  ///< linear_ring, closed_ring, torus or point_to_point.
  bool wired = false;    ///< Real links are known to join all its neighbours.
};

struct CorePlacement {
  int input_index = 0;  ///< Its place in the given list.
  int nc_id = 0;
  int chip = 0;
  int core = 0;  ///< On its chip.
};

struct Mesh {
  std::string family;  ///< Such as "trn2", or "unknown".
  std::string size;    ///< Such as "48xlarge", or "unknown".
  int chips = 0;       ///< This and the next count what is visible.
  int cores_per_chip = 0;
  int lnc = 1;
  std::string inter_chip;                 ///< Such as "torus2d(4x4)".
  std::vector<MeshAxis> axes;             ///< Their sizes multiply to the number of cores.
  std::vector<CorePlacement> placements;  ///< By chip, then core. They fill the axes, the last one fastest.
  std::vector<std::string> warnings;
};

/// `instance` is an instance type, a file with the output of neuron-ls, "-" for standard input, or "local".
Mesh mesh(std::string_view instance, const std::vector<int>& cores, const MeshOptions& options = {});

/// Over the cores in NEURON_RT_VISIBLE_CORES or, without it, all those that neuron-ls lists.
Mesh visible_mesh(std::string_view instance, const MeshOptions& options = {});

/// Ids and ranges, such as "8-15,0,1", in their order.
std::vector<int> parse_cores(std::string_view list);

}  // namespace topoplan
