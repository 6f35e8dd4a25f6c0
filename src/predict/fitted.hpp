// Written by `./dev bench prediction --write`.
#pragma once

#include "predict/constants.hpp"

namespace topoplan::prediction {

constexpr Constants fitted_constants() { return {}; }

}  // namespace topoplan::prediction
