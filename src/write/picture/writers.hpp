#pragma once

#include <string>

#include "write/picture/sketch.hpp"

namespace topoplan::write::picture {

std::string write_svg(const Sketch& sketch);
std::string write_dot(const Sketch& sketch);

}  // namespace topoplan::write::picture
