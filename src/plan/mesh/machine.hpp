// What a mesh needs to know of its instance, whether that was named, listed or detected.
#pragma once

#include <map>

#include "model/neuron_families.hpp"
#include "topoplan/mesh.hpp"

namespace topoplan::planner::meshes {

struct NeuronMachine {
  std::string description;  ///< For messages.
  std::string size;
  const NeuronFamily* family = nullptr;
  int physical_cores = 0;  ///< On each chip.
  int lnc = 1;
  bool listed = false;  ///< By neuron-ls.
  Topology wiring;
  std::map<int, NodeIndex> chips;  ///< By the number that their cores' ids give them; empty if they are unknown.
  std::vector<std::string> warnings;

  [[nodiscard]] int ids_per_chip() const { return physical_cores / lnc; }
};

NeuronMachine find_neuron_machine(std::string_view instance, const MeshOptions& options);

}  // namespace topoplan::planner::meshes
