#include "read/formats/nvidia_smi/scan.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <span>

#include "base/letters.hpp"
#include "base/messages.hpp"
#include "base/numbers.hpp"
#include "base/words.hpp"
#include "read/formats/pasted_text.hpp"

namespace topoplan::read::nvidia_smi {
namespace {

using namespace std::string_view_literals;
using Words = std::span<const std::string_view>;

constexpr std::size_t max_rows = 200'000;
constexpr std::size_t most_affinities = 3;
constexpr std::array relation_names = {"X"sv, "PIX"sv, "PXB"sv, "PHB"sv, "NODE"sv, "SYS"sv};

std::string_view word_at(Words words, std::size_t at) { return at < words.size() ? words[at] : ""; }

std::optional<Cell> parse_cell(std::string_view word) {
  for (std::size_t relation = 0; relation < relation_names.size(); ++relation) {
    if (same_word(word, relation_names.at(relation))) {
      return Cell{static_cast<Relation>(relation)};
    }
  }
  if (const int links = number_after("NV", word).value_or(0); links > 0) {
    return Cell{Relation::nvlink, links};
  }
  return same_word(word, "SOC") ? std::optional(Cell{Relation::sys}) : std::nullopt;
}

bool is_p2p_status(std::string_view word) { return is_one_of(word, {"OK", "CNS", "GNS", "TNS", "NS", "DR", "U"}); }

bool is_affinity(std::string_view word) {
  return same_word(word, "N/A") || (!word.empty() && word.find_first_not_of("0123456789-,") == std::string_view::npos);
}

bool is_label(std::string_view word) {
  return word.size() > 2 && is_letter(word[0]) && std::any_of(word.begin(), word.end(), is_digit) &&
         !(begins_with(word, "NV") && is_digit(word[2]));
}

bool is_heading(std::string_view word) {
  return is_label(word) || is_one_of(word, {"CPU", "GPU", "NUMA", "Affinity", "ID"});
}

/// Some RDMA devices' names do hold a capital, so only a name that is all capitals is changed.
std::string usual_case(std::string_view label) {
  for (const std::string_view stem : {"GPU", "NIC"}) {
    if (number_after(stem, label)) {
      return fmt::format("{}{}", stem, label.substr(stem.size()));
    }
  }
  const bool has_small = std::any_of(label.begin(), label.end(), [](char c) { return c >= 'a' && c <= 'z'; });
  return has_small && !begins_with(label, "mlx") ? std::string(label) : words::lower(label);
}

/// Parts headings that lost the tab between them, such as GPU0GPU1 and NIC11CPU.
std::vector<std::string_view> unglue(Words words) {
  std::vector<std::string_view> parts;
  for (const std::string_view word : words) {
    std::size_t start = 0;
    for (std::size_t at = 1; at < word.size(); ++at) {
      if (is_digit(word[at - 1]) && is_one_of(word.substr(at, 3), {"GPU", "NIC", "mlx", "CPU"})) {
        parts.push_back(word.substr(start, at - start));
        start = at;
      }
    }
    parts.push_back(word.substr(start));
  }
  return parts;
}

/// The columns come in a fixed order, so the last one that is named tells how many there are.
std::size_t affinity_columns_in(Words words) {
  std::size_t columns = 0;
  for (std::size_t at = 0; at + 1 < words.size(); ++at) {
    if (same_word(words[at], "NUMA") && same_word(words[at + 1], "ID")) {
      columns = most_affinities;
    } else if (begins_with(words[at + 1], "Affinity")) {
      columns = std::max<std::size_t>(columns, mentions(words[at], "NUMA") ? 2 : 1);
    }
  }
  return columns;
}

/// Where the columns' labels start. Hosts are named like gpu01 too, and may prefix the line; GPUs only count upwards.
std::size_t first_column(Words words) {
  std::size_t first = words.size();
  for (std::size_t at = words.size(); at-- > 0;) {
    const auto number = number_after("GPU", words[at]);
    if (first != words.size() && !(number && number < number_after("GPU", words[first]))) {
      break;
    }
    first = number ? at : first;
  }
  return first;
}

bool starts_row(Words words, std::size_t at) {
  // Behind a host's name, a line of the legend starts like a row.
  if (!is_label(words[at]) || is_one_of(word_at(words, at + 2), {"Self", "Connection"})) {
    return false;
  }
  const std::string_view next = word_at(words, at + 1);
  // A row whose first cell is wrong is kept too, so that the message can name that cell.
  return parse_cell(next) ||
         (is_usual_label(words[at]) && !is_label(next) && !is_affinity(next) && parse_cell(word_at(words, at + 2)));
}

class Scanner {
 public:
  Scan run(std::string_view text) {
    for (PastedText lines(text); lines.next();) {
      found_.last_line = lines.number();
      take_line(lines.words());
      if (found_.headers.size() > max_rows) {
        fail_too_many_rows();
      }
    }
    return std::move(found_);
  }

 private:
  void take_line(Words words) {
    if (row_may_go_on_ && continues_row(words)) {
      Row& row = found_.rows.back();
      row.is_wrapped = true;
      const std::size_t end = extend_row(words, 0);
      row.has_broken_affinity = row.has_broken_affinity || (end < words.size() && !row.after.empty());
      return;
    }
    // A web page may have run the header and all the rows into one line.
    std::size_t first_row = words.size();
    row_may_go_on_ = false;
    for (std::size_t at = 0; at < words.size();) {
      if (starts_row(words, at)) {
        first_row = std::min(first_row, at);
        at = take_row(words, at);
      } else {
        take_aside(words, at++);
      }
    }
    take_header(words.first(first_row));
    header_may_go_on_ = header_may_go_on_ && first_row == words.size();
  }

  /// Whether the line can only be the rest of a row that was wrapped.
  static bool continues_row(Words words) {
    const auto cells_end = std::find_if_not(words.begin(), words.end(), parse_cell);
    return std::all_of(cells_end, words.end(), [](std::string_view word) { return is_affinity(word) || word == "N"; });
  }

  std::size_t take_row(Words words, std::size_t at) {
    if (found_.rows.size() == max_rows) {
      fail_too_many_rows();
    }
    Row& row = found_.rows.emplace_back(Row{usual_case(words[at]), found_.last_line});
    for (std::size_t left = at; left > 0 && at - left < most_affinities && is_affinity(words[left - 1]); --left) {
      row.before.emplace(row.before.begin(), words[left - 1]);
    }
    const std::size_t end = extend_row(words, at + 1);
    // After a prefix such as a rank, an empty line would pass for an affinity.
    row_may_go_on_ = at == 0 && end == words.size();
    if (is_p2p_status(row.stray_word) && row.cells.size() <= 1) {
      found_.p2p_line = found_.p2p_line != 0 ? found_.p2p_line : row.line;
      found_.rows.pop_back();
    }
    return end;
  }

  std::size_t extend_row(Words words, std::size_t at) {
    Row& row = found_.rows.back();
    for (; row.after.empty() && parse_cell(word_at(words, at)); ++at) {
      if (row.cells.size() == Matrix::max_devices) {
        fail_at(found_.last_line, fmt::format("a matrix can have at most {} devices", Matrix::max_devices));
      }
      row.cells.push_back(parse_cell(words[at]).value());
      found_.says_soc = found_.says_soc || same_word(words[at], "SOC");
    }
    for (; row.after.size() < most_affinities && is_affinity(word_at(words, at)); ++at) {
      row.after.emplace_back(words[at]);
    }
    // Half of N/A.
    row.has_broken_affinity = row.has_broken_affinity || (at + 1 == words.size() && words[at] == "N");
    row.stray_word = row.after.empty() ? excerpt(word_at(words, at)) : "";
    return at;
  }

  void take_header(Words line) {
    const std::vector<std::string_view> parts = unglue(line);
    const Words words = parts;
    const std::size_t first = first_column(words);
    Header header{.line = found_.last_line, .affinity_columns = affinity_columns_in(words)};
    header.affinity_first = first < words.size() && affinity_columns_in(words.first(first)) > 0;
    for (std::size_t at = first; is_label(word_at(words, at)) && at - first <= Matrix::max_devices; ++at) {
      header.labels.push_back(usual_case(words[at]));
    }
    const std::size_t end = first + header.labels.size();
    const bool has_affinities = header.affinity_first || same_word(word_at(words, end), "CPU");
    if (!header.labels.empty() && (has_affinities || (header.labels.size() > 1 && end == words.size()))) {
      found_.headers.push_back(std::move(header));
      header_may_go_on_ = true;
      headings_ = fmt::to_string(fmt::join(words.subspan(end), ""));
      return;
    }
    take_wrapped_headings(words);
    header_may_go_on_ = header_may_go_on_ && std::all_of(words.begin(), words.end(), is_heading);
    if (header_may_go_on_) {
      std::size_t& columns = found_.headers.back().affinity_columns;
      columns = std::max(columns, header.affinity_columns);
    }
  }

  /// A header can break anywhere, even inside a word, and the rows below it still be whole.
  void take_wrapped_headings(Words words) {
    constexpr std::string_view all = "CPUAffinityNUMAAffinityGPUNUMAID";
    if (headings_.empty() || headings_.size() >= all.size()) {
      return;
    }
    headings_ += fmt::to_string(fmt::join(words, ""));
    std::size_t& columns = found_.headers.back().affinity_columns;
    const std::size_t named = begins_with(headings_, all)                         ? 3
                              : begins_with(headings_, "CPUAffinityNUMAAffinity") ? 2
                                                                                  : 0;
    columns = std::max(columns, named);
  }

  /// Notes what the text around the matrix says of it.
  void take_aside(Words words, std::size_t at) {
    const std::string_view word = words[at];
    const std::string_view next = word_at(words, at + 1);
    found_.asks_pcie_only = found_.asks_pcie_only || (same_word(word, "topo") && same_word(next, "mp"));
    found_.says_soc = found_.says_soc || (same_word(word, "SOC") && same_word(next, "Connection"));
    in_nic_legend_ = in_nic_legend_ || (same_word(word, "NIC") && same_word(next, "Legend"));
    if (in_nic_legend_ && number_after("NIC", word) && is_label(next) &&
        !is_one_of(next.substr(0, 3), {"GPU", "NIC"})) {
      found_.nic_names.emplace(usual_case(word), usual_case(next));
    }
    // "GPU 0: NVIDIA H100", "GPU 0,1,2,3: NVIDIA H100" or "Product Name : NVIDIA H100"
    const bool is_key = (is_digit(word[0]) && is_affinity(word)) ||
                        (same_word(word, "Name") && at > 0 && same_word(words[at - 1], "Product"));
    if (is_key && is_one_of(next, {"NVIDIA", "Tesla", "GeForce", "Quadro"}) &&
        found_.listed_gpus.size() < Matrix::max_devices) {
      constexpr std::size_t longest_name = 6;
      const Words name = words.subspan(at + 1, std::min(longest_name, words.size() - at - 1));
      const auto end = std::find_if(name.begin(), name.end(), [](std::string_view part) {
        return is_one_of(part, {"UUID", "On", "Off"});
      });
      found_.listed_gpus.push_back({excerpt(fmt::to_string(fmt::join(name.begin(), end, " "))), found_.last_line});
    }
  }

  [[noreturn]] void fail_too_many_rows() const {
    fail_at(found_.last_line, fmt::format("the text has more than {} matrix rows; keep one machine's", max_rows));
  }

  Scan found_;
  std::string headings_;  ///< Those after the last header's labels, run together.
  bool row_may_go_on_ = false;
  bool header_may_go_on_ = false;
  bool in_nic_legend_ = false;
};

}  // namespace

std::string to_string(Cell cell) {
  return cell.relation == Relation::nvlink ? fmt::format("NV{}", cell.nvlinks)
                                           : std::string(relation_names.at(static_cast<std::size_t>(cell.relation)));
}

std::optional<int> number_after(std::string_view stem, std::string_view word) {
  return begins_with(word, stem) ? small_number(word.substr(stem.size()), 999'999) : std::nullopt;
}

bool is_usual_label(std::string_view word) {
  return number_after("GPU", word) || number_after("NIC", word) || begins_with(word, "mlx");
}

Scan scan(std::string_view text) { return Scanner().run(text); }

}  // namespace topoplan::read::nvidia_smi
