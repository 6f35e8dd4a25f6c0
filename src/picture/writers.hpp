#pragma once

#include <string>

#include "picture/sketch.hpp"

namespace topoplan::picture {

std::string write_svg(const Sketch& sketch);
std::string write_dot(const Sketch& sketch);

}  // namespace topoplan::picture
