#include <fmt/format.h>

#include <algorithm>

#include "read/formats/tuner_table.hpp"
#include "topoplan/select.hpp"
#include "topoplan/tune.hpp"

namespace topoplan {

using namespace read::tuner_file;

namespace {

static_assert(algorithm_words.size() == nccl_algorithm_count);
static_assert(protocol_words.size() == nccl_protocol_count);

std::optional<Duration> cell_time(const Predictor& predictor, Collective collective, std::uint64_t bytes,
                                  std::size_t cell) {
  return predictor.time(collective, Bytes(bytes), static_cast<NcclAlgorithm>(cell / nccl_protocol_count),
                        static_cast<NcclProtocol>(cell % nccl_protocol_count));
}

std::string cell_words(std::size_t cell) {
  return fmt::format("{}/{}", algorithm_words.at(cell / nccl_protocol_count),
                     protocol_words.at(cell % nccl_protocol_count));
}

std::size_t cell_number(NcclCell cell) {
  return static_cast<std::size_t>(cell.algorithm) * nccl_protocol_count + static_cast<std::size_t>(cell.protocol);
}

constexpr std::string_view column_names =
    "# ranks, nodes, collective, first and last size in bytes, what to run, and in place of what\n";

std::string row_line(std::size_t ranks, std::size_t nodes, std::string_view collective, const Row& row) {
  std::string line = fmt::format("{} {} {:<13} {:>13} {:>13}  {:<16}", ranks, nodes, collective, row.least_bytes,
                                 row.most_bytes, cell_words(row.use));
  for (std::size_t cell = 0; cell < cell_count; ++cell) {
    line += row.in_place_of[cell] ? " " + cell_words(cell) : "";
  }
  return line + '\n';
}

/// The fastest cell at the first size, in place of those that are clearly slower at both ends of the range.
Row tuner_row(const Predictor& predictor, Collective collective, std::uint64_t least, std::uint64_t most) {
  constexpr double clearly_slower = 1.25;
  Row row{.least_bytes = least, .most_bytes = most};
  const auto best = select_nccl(predictor, {collective, Bytes(least)});
  if (!best) {
    return row;
  }
  row.use = cell_number({best->algorithm, best->protocol});
  for (std::size_t cell = 0; cell < cell_count; ++cell) {
    const auto loses_at = [&](std::uint64_t bytes) {
      const auto theirs = cell_time(predictor, collective, bytes, cell);
      const auto ours = cell_time(predictor, collective, bytes, row.use);
      return theirs && ours && theirs->seconds() > clearly_slower * ours->seconds();
    };
    row.in_place_of[cell] = loses_at(least) && loses_at(most);
  }
  return row;
}

/// A row for each doubling of the size up to 1 TiB, with like neighbours joined.
std::vector<Row> tuner_rows(const Predictor& predictor, Collective collective) {
  std::vector<Row> rows;
  for (std::uint64_t least = 1; Bytes(least) < 1024_GiB; least *= 2) {
    const Row row = tuner_row(predictor, collective, least, 2 * least - 1);
    if (!rows.empty() && rows.back().use == row.use && rows.back().in_place_of == row.in_place_of) {
      rows.back().most_bytes = row.most_bytes;
    } else {
      rows.push_back(row);
    }
  }
  std::erase_if(rows, [](const Row& row) { return row.in_place_of.none(); });
  return rows;
}

}  // namespace

std::string nccl_tuner_table(const Predictor& predictor) {
  std::string text = fmt::format("{} {}\n", format_name, format_version);
  if (!predictor.fitted()) {
    return fmt::format("{}# No rows: the model was not fitted to such hardware.\n{}\n", text, last_line);
  }
  text += column_names;
  for (const std::string_view collective : collective_words) {
    for (const Row& row : tuner_rows(predictor, parse_collective(collective))) {
      text += row_line(predictor.rank_count(), predictor.node_count(), collective, row);
    }
  }
  return fmt::format("{}{}\n", text, last_line);
}

std::string nccl_tuner_table(const Tuning& tuning) {
  std::string text = fmt::format("{} {}\n# {}\n{}", format_name, format_version, tuning.summary,
                                 tuning.rows.empty() ? "" : column_names);
  for (const TunedRange& range : tuning.rows) {
    for (const MeasuredGain& each : range.gains) {
      text += fmt::format("# At {}: {} against {}, which saves {:.1f}%; the noise is {:.1f}%.\n", to_string(each.size),
                          to_string(each.time), to_string(each.default_time), 100 * each.gain, 100 * each.noise);
    }
    Row row{.least_bytes = range.least_size.count(),
            .most_bytes = range.most_size.count(),
            .use = cell_number(range.choice)};
    for (const NcclCell cell : range.replaces) {
      row.in_place_of.set(cell_number(cell));
    }
    text += row_line(tuning.ranks, tuning.nodes, to_string(range.collective), row);
  }
  return fmt::format("{}{}\n", text, last_line);
}

}  // namespace topoplan
