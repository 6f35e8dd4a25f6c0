// Sorts rates into bands, so that links which differ only by the noise of a measurement can be treated alike.
#pragma once

#include <cmath>
#include <cstdint>

namespace topoplan::planner::collectives::cluster {

/// The ends of a band differ by at most the share `tolerance`. It avoids logarithms, which differ between machines.
inline std::int64_t band_of(double capacity, double tolerance) {
  int exponent = 0;
  const double fraction = std::frexp(capacity, &exponent);
  return std::llround((exponent + 2 * fraction) / tolerance);
}

}  // namespace topoplan::planner::collectives::cluster
