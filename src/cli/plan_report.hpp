// What `plan` prints.
#pragma once

#include <optional>
#include <vector>

#include "topoplan/compare.hpp"

namespace topoplan::cli {

struct Outcome {
  Plan plan;
  Comparison comparison{};
  std::optional<Plan> undamaged{};
  std::optional<Plan> without_limiting_hosts{};
};

void print_plan(const Outcome& outcome);
/// A table with a row for each size, and a word wherever the choice changes.
void print_sweep(const std::vector<Outcome>& outcomes);

}  // namespace topoplan::cli
