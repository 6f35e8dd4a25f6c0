// From the pieces found in a text to the one matrix that they form.
#pragma once

#include "read/formats/nvidia_smi/matrix.hpp"
#include "read/formats/nvidia_smi/scan.hpp"

namespace topoplan::read::nvidia_smi {

/// Whether the pieces are more than prose that mentions GPUs. They need not be whole.
bool shows_matrix(const Scan& found);

/// A row's X tells its place, so rows may come in any order and more than once, as they do from several ranks.
/// Throws Error, with the line, if the matrix is cut short, contradicts itself or is one of several that differ.
Matrix assemble(const Scan& found);

}  // namespace topoplan::read::nvidia_smi
