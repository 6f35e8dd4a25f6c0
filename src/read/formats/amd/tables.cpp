// The text of rocm-smi and amd-smi: square tables under titles, with rows labelled GPU0 or 0000:0c:00.0.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <span>

#include "base/letters.hpp"
#include "base/messages.hpp"
#include "base/numbers.hpp"
#include "base/words.hpp"
#include "read/formats/amd/report.hpp"
#include "read/formats/pasted_text.hpp"
#include "topoplan/error.hpp"

namespace topoplan::read::amd {
namespace {

using Words = std::vector<std::string>;

struct Title {
  std::string_view ending;
  std::optional<Table> table;
};

constexpr std::string_view xgmi_title = " link metric table";
// The first that ends a line is its title. Those without a table only end the one before.
constexpr auto titles = std::to_array<Title>({
    {" weight between two gpus", Table::weight},
    {" hops between two gpus", Table::hops},
    {" link type between two gpus", Table::type},
    {" link accessibility between two gpus", Table::access},
    {" weight table", Table::weight},
    {" hops table", Table::hops},
    {" link type table", Table::type},
    {" access table", Table::access},
    {" numa bw table", Table::bandwidth},
    {" bandwidth", Table::bandwidth},
    {" table", std::nullopt},
    {" numa nodes", std::nullopt},
    {" end of rocm smi log", std::nullopt},
});

bool is_hex(std::string_view word, std::size_t digits) {
  return word.size() == digits && word.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}
bool is_bus_id(std::string_view word) { return word.find(':') != std::string_view::npos; }
std::optional<int> gpu_number(std::string_view word) {
  return word.starts_with("gpu") ? small_number(word.substr(3)) : std::nullopt;
}
bool is_label(const std::string& word) { return is_bus_id(word) || gpu_number(word); }

/// In small letters, with lists of numbers parted and bus ids put together again.
Words words_of(const PastedText& lines) {
  Words found;
  for (const std::string_view list : lines.words()) {
    for (const std::string_view part : words::split(list, ',')) {
      const std::string word = words::lower(part);
      const std::size_t size = found.size();
      if (size >= 2 && word.size() == 4 && word[2] == '.' && is_hex(found[size - 1], 2) && is_hex(found[size - 2], 4)) {
        found[size - 2] += fmt::format(":{}:{}", found[size - 1], word);
        found.pop_back();
      } else {
        found.push_back(word);
      }
    }
  }
  return found;
}

std::string phrase_of(const Words& line) { return fmt::format(" {}", fmt::join(line, " ")); }

const Title* title_of(std::string_view phrase) {
  const auto* found =
      std::find_if(titles.begin(), titles.end(), [&](const Title& title) { return phrase.ends_with(title.ending); });
  return found == titles.end() ? nullptr : found;
}

struct Row {
  std::string label;
  Words cells;
  std::size_t line = 0;
};

class TableReader {
 public:
  Report run(std::string_view text) {
    for (PastedText lines(text); lines.next();) {
      line_ = lines.number();
      take(words_of(lines));
    }
    finish_table();
    if (report_.gpus.empty() && xgmi_line_ != 0) {
      fail_at(xgmi_line_,
              "this is `amd-smi xgmi`, which gives the links' rate but not the wiring; give the output of "
              "`amd-smi topology` with it, in one file");
    }
    if (report_.gpus.empty()) {
      fail_at(line_, "the output is cut short: no table follows its title");
    }
    return std::move(report_);
  }

 private:
  void take(const Words& line) {
    const std::string phrase = phrase_of(line);
    if (const Title* title = title_of(phrase)) {
      finish_table();
      table_ = title->table;
      xgmi_line_ = phrase.ends_with(xgmi_title) ? line_ : xgmi_line_;
      return;
    }
    const auto label = std::find_if(line.begin(), line.end(), is_label);
    if (label == line.end()) {
      take_numa_node(line);
    } else if (table_) {
      take_row({label, line.end()});
    } else if (xgmi_line_ != 0) {
      take_link_rate({label, line.end()});
    }
  }

  /// GPU[0] : (Topology) Numa Node: 1
  void take_numa_node(const Words& line) {
    constexpr std::array<std::string_view, 3> key = {"topology", "numa", "node"};
    const auto at = std::search(line.begin(), line.end(), key.begin(), key.end());
    if (at != line.begin() && line.end() - at > 3) {
      if (const auto gpu = small_number(at[-1])) {
        report_.add_numa_node(*gpu, at[3], line_);
      }
    }
  }

  /// GPU0 0000:0c:00.0 32 Gb/s 512 Gb/s XGMI. The second figure is that of one link.
  void take_link_rate(std::span<const std::string> row) {
    if (row.size() >= 6 && row[3] == "gb/s" && row[5] == "gb/s" && small_number(row[4]).value_or(0) > 0) {
      const Bandwidth rate = 1_Gbps * small_number(row[4]).value();
      report_.link_rate = std::min(rate, report_.link_rate.value_or(rate));
    }
  }

  void take_row(std::span<const std::string> row) {
    if (rows_.empty() && std::all_of(row.begin(), row.end(), is_label)) {
      header_.assign(row.begin(), row.end());
      return;
    }
    rows_.push_back({row[0], Words(row.begin() + 1, row.end()), line_});
    if (rows_.size() > Report::max_gpus) {
      fail_at(line_, fmt::format("a machine can have at most {} GPUs", Report::max_gpus));
    }
    if (rows_.size() == width()) {
      finish_table();
    }
  }

  [[nodiscard]] std::size_t width() const { return header_.empty() ? rows_.front().cells.size() : header_.size(); }

  /// amd-smi lists its GPUs in the order of their numbers.
  int number_of(const std::string& label) {
    return is_bus_id(label) ? by_bus_id_.try_emplace(label, static_cast<int>(by_bus_id_.size())).first->second
                            : gpu_number(label).value();
  }

  void check_shape() const {
    for (std::size_t place = 0; place < rows_.size(); ++place) {
      const Row& row = rows_[place];
      if (row.cells.size() != width()) {
        fail_at(row.line,
                fmt::format("the row of {} {}: it has {} cells, not {}", row.label,
                            row.cells.size() < width() ? "is cut short" : "is too long", row.cells.size(), width()));
      }
      if (!header_.empty() && row.label != header_[place]) {
        fail_at(row.line, fmt::format("the row of {} is where that of {} belongs", row.label, header_[place]));
      }
    }
    if (rows_.size() != width()) {
      fail_at(rows_.back().line,
              fmt::format("the table is cut short: it has {} columns but {} rows", width(), rows_.size()));
    }
  }

  void finish_table() {
    if (!rows_.empty()) {
      check_shape();
    } else if (header_.size() > 1) {
      fail_at(line_, "the table is cut short: no row follows its header");
    }
    std::vector<int> numbers;
    numbers.reserve(rows_.size());
    for (const Row& row : rows_) {
      const int number = number_of(row.label);
      if (std::count(numbers.begin(), numbers.end(), number) > 0) {
        fail_at(row.line, fmt::format("{} has a second row", row.label));
      }
      numbers.push_back(number);
      if (is_bus_id(row.label)) {
        report_.bus_ids[number] = row.label;
      }
    }
    for (std::size_t from = 0; from < rows_.size(); ++from) {
      for (std::size_t to = 0; to < rows_.size(); ++to) {
        report_.add_cell(table_.value(), numbers[from], numbers[to], rows_[from].cells[to], rows_[from].line);
      }
    }
    table_.reset();
    header_.clear();
    rows_.clear();
  }

  Report report_;
  std::optional<Table> table_;
  Words header_;
  std::vector<Row> rows_;
  std::map<std::string, int> by_bus_id_;
  std::size_t line_ = 0;
  std::size_t xgmi_line_ = 0;
};

}  // namespace

bool shows_tables(std::string_view text) {
  if (!mentions(text, "table") && !mentions(text, "gpus")) {
    return false;
  }
  // Prose may end as amd-smi's titles do, so those count only above a bus id.
  bool titled = false;
  for (PastedText lines(text); lines.next();) {
    const Words line = words_of(lines);
    const std::string phrase = phrase_of(line);
    const Title* title = title_of(phrase);
    if ((title != nullptr && title->ending.ends_with("gpus")) ||
        (titled && std::any_of(line.begin(), line.end(), is_bus_id))) {
      return true;
    }
    titled = phrase.ends_with(xgmi_title) || (title != nullptr && title->table && phrase.ends_with("table"));
  }
  return false;
}

Report read_tables(std::string_view text) { return TableReader().run(text); }

}  // namespace topoplan::read::amd
