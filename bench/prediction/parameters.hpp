#pragma once

#include <string>
#include <vector>

#include "advise/predict/constants.hpp"

namespace topoplan::advise::prediction {

struct FreeConstant {
  std::string name;  ///< As C++ writes the member, such as "hopper.launch".
  double* value;
  double doubt;  ///< The standard deviation of its prior, in natural logarithms.
};

/// The members that the fit may move.
std::vector<FreeConstant> free_constants(Constants& constants);

}  // namespace topoplan::advise::prediction
