// What rocm-smi and amd-smi say of a machine, as text or as JSON, before anything is inferred from it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "topoplan/units.hpp"

namespace topoplan::read::amd {

enum class Table : std::uint8_t { weight, hops, type, access, bandwidth };

struct Cell {
  std::string text;  ///< In small letters.
  std::size_t line = 0;
};

struct Report {
  static constexpr std::size_t max_gpus = 256;

  /// Each throws Error, with the line, on what the table cannot hold or what contradicts an earlier call.
  void add_gpu(int gpu, std::size_t line);
  void add_cell(Table table, int from, int to, std::string_view text, std::size_t line);
  void add_numa_node(int gpu, std::string_view text, std::size_t line);

  /// nullptr if the table is absent or says N/A.
  [[nodiscard]] const Cell* find(Table table, int from, int to) const;

  std::map<int, std::optional<int>> gpus;  ///< By number, each with its NUMA node.
  std::map<int, std::string> bus_ids;
  /// By the lower GPU and then the higher.
  std::map<Table, std::map<std::pair<int, int>, Cell>> tables;
  std::optional<Bandwidth> link_rate;  ///< From `amd-smi xgmi`.
};

bool shows_tables(std::string_view text);
Report read_tables(std::string_view text);

bool shows_json(std::string_view text);
Report read_json_report(std::string_view text);

}  // namespace topoplan::read::amd
