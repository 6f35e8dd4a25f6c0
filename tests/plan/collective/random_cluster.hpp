// Small random clusters with the faults of real ones.
#pragma once

#include "support/random_fabric.hpp"

namespace topoplan::test {

/// Hosts of several designs in uneven pods, under up to two levels of spines. Ranks, NICs and cables may be missing or
/// slow, but every rank can reach every other.
Setting random_cluster(std::mt19937& random);

}  // namespace topoplan::test
