// What the fit may change. Each parameter is a factor, at first 1, on one or more constants.
#pragma once

#include <string>
#include <vector>

#include "plan/runtime/constants.hpp"

namespace topoplan::advise::prediction {

struct NamedConstant {
  std::string name;  ///< As C++ reaches it from a Constants.
  double* value;
};

struct Parameter {
  std::vector<NamedConstant> constants;
  double doubt;  ///< The prior's standard deviation of the factor's logarithm.
};

/// They point into `constants`.
std::vector<Parameter> parameters_of(planner::runtime::Constants& constants);

}  // namespace topoplan::advise::prediction
