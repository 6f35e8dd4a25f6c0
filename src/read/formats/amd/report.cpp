#include "read/formats/amd/report.hpp"

#include <fmt/format.h>

#include "base/messages.hpp"
#include "base/numbers.hpp"
#include "base/words.hpp"

namespace topoplan::read::amd {
namespace {

/// What belongs in the table, if this cell does not.
std::string_view wanted_instead(Table table, std::string_view cell) {
  switch (table) {
    case Table::weight:
      return small_number(cell) ? "" : "a weight";
    case Table::hops:
      return small_number(cell) ? "" : "a number of hops";
    case Table::type:
      return cell == "xgmi" || cell == "pcie" ? "" : "XGMI or PCIE";
    case Table::access:
      return cell == "enabled" || cell == "disabled" || cell == "true" || cell == "false" ? "" : "ENABLED or DISABLED";
    case Table::bandwidth:
      break;
  }
  const std::vector<std::string_view> ends = words::split(cell, '-');
  return ends.size() == 2 && small_number(ends[0]) && small_number(ends[1]) ? "" : "a range such as 50000-100000";
}

}  // namespace

void Report::add_gpu(int gpu, std::size_t line) {
  gpus.try_emplace(gpu);
  if (gpus.size() > max_gpus) {
    fail_at(line, fmt::format("a machine can have at most {} GPUs", max_gpus));
  }
}

void Report::add_cell(Table table, int from, int to, std::string_view text, std::size_t line) {
  add_gpu(from, line);
  add_gpu(to, line);
  const std::string cell = words::lower(text);
  if (from == to || cell == "n/a") {
    return;
  }
  if (const std::string_view wanted = wanted_instead(table, cell); !wanted.empty()) {
    const bool unreadable = cell == "xxxx" || cell == "xgmi";
    fail_at(line, fmt::format("GPU{} to GPU{} has '{}' where {} belongs{}", from, to, excerpt(text), wanted,
                              unreadable ? "; the tool could not read the links, as happens on partitioned GPUs" : ""));
  }
  const Cell& earlier = tables[table].try_emplace(std::minmax(from, to), Cell{cell, line}).first->second;
  if (earlier.text != cell) {
    fail_at(line, fmt::format("GPU{} to GPU{} is {}, but line {} has {} for that pair", from, to, cell, earlier.line,
                              earlier.text));
  }
}

void Report::add_numa_node(int gpu, std::string_view text, std::size_t line) {
  add_gpu(gpu, line);
  const std::optional<int> node = small_number(text);
  if (gpus[gpu] && gpus[gpu] != node) {
    fail_at(line, fmt::format("GPU{} has a second NUMA node; keep one machine's output", gpu));
  }
  gpus[gpu] = node;
}

const Cell* Report::find(Table table, int from, int to) const {
  const auto cells = tables.find(table);
  if (cells == tables.end()) {
    return nullptr;
  }
  const auto cell = cells->second.find(std::minmax(from, to));
  return cell == cells->second.end() ? nullptr : &cell->second;
}

}  // namespace topoplan::read::amd
