// The tuner's table (docs/reference/tuner.md). The plugin reads it, and write/configure writes it with the same words.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <string_view>
#include <vector>

namespace topoplan::read::tuner_file {

inline constexpr std::string_view format_name = "topoplan-nccl-tuner";
inline constexpr std::uint64_t format_version = 1;
inline constexpr std::string_view last_line = "end";

// Each word's place is NCCL's number for it.
inline constexpr auto collective_words =
    std::to_array<std::string_view>({"broadcast", "reduce", "allgather", "reducescatter", "allreduce"});
inline constexpr auto algorithm_words =
    std::to_array<std::string_view>({"tree", "ring", "collnetdirect", "collnetchain", "nvls", "nvlstree", "pat"});
inline constexpr auto protocol_words = std::to_array<std::string_view>({"ll", "ll128", "simple"});

/// A cell is an algorithm with a protocol, numbered algorithm x protocols + protocol.
inline constexpr std::size_t cell_count = algorithm_words.size() * protocol_words.size();

struct Row {
  std::uint64_t ranks = 0;
  std::uint64_t nodes = 0;
  std::size_t collective = 0;
  std::uint64_t least_bytes = 0;
  std::uint64_t most_bytes = 0;
  std::size_t use = 0;                    ///< The cell to run...
  std::bitset<cell_count> in_place_of{};  ///< ...where NCCL would have run one of these.
};

/// Throws std::runtime_error, with the line, unless the whole text is sound.
std::vector<Row> parse_table(std::string_view text);

}  // namespace topoplan::read::tuner_file
