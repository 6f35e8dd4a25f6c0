// What the name of an AWS Inferentia or Trainium instance type tells.
#pragma once

#include <string>
#include <string_view>

#include "model/hardware.hpp"

namespace topoplan::inline model {

struct NeuronFamily {
  std::string_view name;
  std::string_view series;  ///< inf1, inf2, trn1, trn2 or trn3: the family that it is built like.
  const hardware::NeuronChip* chip = nullptr;
  int physical_cores = 0;    ///< On each chip.
  std::string_view largest;  ///< The preset with the most chips that one job can see.

  /// Whether the runtime can join two physical cores into a logical one.
  [[nodiscard]] bool has_logical_cores() const { return series == "trn2" || series == "trn3"; }
};

struct InstanceType {
  std::string family;
  std::string size;  ///< Such as "48xlarge"; empty if the name has none.
};

/// "trn2.48xlarge", SageMaker's "ml.trn2.48xlarge", "trn2-ultraserver" or "trn2", in either letter case.
InstanceType split_instance_type(std::string_view name);

/// nullptr if the family is unknown.
const NeuronFamily* find_neuron_family(std::string_view family);

}  // namespace topoplan::inline model
