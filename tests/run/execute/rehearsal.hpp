// Two ways to run a schedule in one process: step by step as it is defined, and through its ranks' programs.
#pragma once

#include <cstddef>
#include <random>
#include <vector>

#include "run/execute/cells.hpp"
#include "topoplan/reduction.hpp"

namespace topoplan::test {

using Data = std::vector<std::byte>;

/// Each rank's input, as floats whose sum depends on its order.
std::vector<Data> random_inputs(const Schedule& schedule, std::mt19937& random);

/// Each rank's output, after summing elements of this type.
std::vector<Data> run_by_definition(const Schedule& schedule, const std::vector<Data>& inputs, ElementType type);

/// The same, on the least helpful back end: tasks finish in a random order, no send finishes before its receive, and
/// the windows are tiny. Ranks work in place at random. Throws if they deadlock.
std::vector<Data> run_programs(const Schedule& schedule, const std::vector<Data>& inputs, ElementType type,
                               const run::execution::Grain& grain, std::mt19937& random);

}  // namespace topoplan::test
