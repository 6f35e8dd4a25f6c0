#include "read/formats/nvidia_smi/assemble.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <tuple>

#include "base/letters.hpp"
#include "base/messages.hpp"

namespace topoplan::read::nvidia_smi {
namespace {

std::size_t self_cells(const Row& row) { return std::count(row.cells.begin(), row.cells.end(), Cell{}); }
std::size_t place_of(const Row& row) {
  return std::find(row.cells.begin(), row.cells.end(), Cell{}) - row.cells.begin();
}
bool is_gpu(std::string_view label) { return number_after("GPU", label).has_value(); }

/// "GPU0 x 8" is prose, unless a header says that the machine has one device.
bool is_convincing(const Row& row, const Scan& found) {
  const bool alone = !found.headers.empty() && found.headers.front().labels.size() == 1 &&
                     found.headers.front().line <= row.line && self_cells(row) == 1;
  return is_usual_label(row.label) && (row.cells.size() > 1 || alone);
}

std::optional<int> first_number(std::string_view list) {
  return number_after("", list.substr(0, list.find_first_of("-,")));
}

Cell poorer(Cell a, Cell b) {
  return a.nvlinks < b.nvlinks || (a.nvlinks == b.nvlinks && a.relation > b.relation) ? a : b;
}

/// Whether a list such as 48-95,144-191 rises, as it does unless its end is lost.
bool rises(std::string_view list) {
  std::optional<int> before;
  for (std::size_t at = 0; at < list.size(); at = std::min(list.find_first_of("-,", at), list.size()) + 1) {
    const std::optional<int> number = first_number(list.substr(at));
    if (at > 0 && list[at - 1] == '-' && number < before) {
      return false;
    }
    before = number;
  }
  return true;
}

class Assembler {
 public:
  explicit Assembler(const Scan& found) : found_(found) {}

  Matrix run() {
    find_start();
    place_rows();
    for (const Row& row : found_.rows) {
      if (!is_whole(row)) {
        check_fragment(row);
      }
    }
    add_devices();
    check_header();
    make_symmetric();
    read_affinities();
    matrix_.listed_gpus = found_.listed_gpus;
    matrix_.says_soc = found_.says_soc;
    if (found_.asks_pcie_only && !has_nvlink_) {
      matrix_.warnings.emplace_back("`nvidia-smi topo -mp` leaves out the NVLinks; `nvidia-smi topo -m` shows them");
    }
    return std::move(matrix_);
  }

 private:
  /// Finds the first row, its header and the width. A glued or wrapped header gives too small a one.
  void find_start() {
    std::map<std::size_t, std::size_t> rows_of_width;
    for (const Row& row : found_.rows) {
      if (is_convincing(row, found_)) {
        first_ = first_ == nullptr || (self_cells(*first_) == 0 && self_cells(row) > 0) ? &row : first_;
        rows_of_width[row.cells.size()] += self_cells(row) > 0 ? 1 : 0;
      }
    }
    if (first_ == nullptr && found_.p2p_line != 0) {
      fail_at(found_.p2p_line,
              "this is `nvidia-smi topo -p2p`, which shows peer access but no wiring; give `nvidia-smi topo -m`, "
              "alone or in the same text");
    }
    if (first_ == nullptr) {
      fail_at(found_.last_line, "the matrix is cut short: no whole row follows its header");
    }
    for (const Header& header : found_.headers) {
      header_ = header.line <= first_->line ? header : header_;
    }
    const std::size_t headed = header_.labels.size();
    const auto rarer = [&](const auto& a, const auto& b) {
      return std::tuple(a.first == headed, a.second, a.first) < std::tuple(b.first == headed, b.second, b.first);
    };
    rows_.resize(std::max(headed, std::max_element(rows_of_width.begin(), rows_of_width.end(), rarer)->first));
  }

  [[nodiscard]] bool is_whole(const Row& row) const {
    return row.cells.size() == rows_.size() && self_cells(row) == 1 && (rows_.size() > 1 || is_gpu(row.label));
  }

  [[noreturn]] static void fail_second_matrix(const Row& row, const Row& other) {
    fail_at(std::max(row.line, other.line),
            fmt::format("the row of {} differs from that on line {}; keep one machine's matrix, and give --nodes for "
                        "several such machines",
                        excerpt(row.label), std::min(row.line, other.line)));
  }

  void place_rows() {
    std::size_t copies = 0;
    for (const Row& row : found_.rows) {
      if (!is_whole(row)) {
        continue;
      }
      const Row& earlier = *by_label_.emplace(row.label, &row).first->second;
      if (earlier.cells != row.cells) {
        fail_second_matrix(row, earlier);
      }
      const Row*& place = rows_[place_of(row)];
      if (place != nullptr && place != &earlier) {
        fail_at(row.line, fmt::format("{} has its X in the same column as {} on line {}", excerpt(row.label),
                                      excerpt(place->label), place->line));
      }
      place = &earlier;
      copies += &place == &rows_.back() ? 1 : 0;
    }
    if (copies > 1) {
      matrix_.warnings.push_back(fmt::format(
          "the text holds the same matrix {0} times, which was read as one machine; --nodes {0} makes it {0}", copies));
    }
  }

  /// A piece of a row is harmless if it quotes a whole one, or is prose.
  void check_fragment(const Row& row) const {
    if (const auto whole = by_label_.find(row.label); whole != by_label_.end()) {
      const std::vector<Cell>& cells = whole->second->cells;
      const bool quotes =
          row.cells.size() < cells.size() && std::equal(row.cells.begin(), row.cells.end(), cells.begin());
      if (!quotes && row.cells.size() > 1 && self_cells(row) > 0) {
        fail_second_matrix(row, *whole->second);
      }
      return;
    }
    const bool expected = std::count(header_.labels.begin(), header_.labels.end(), row.label) > 0;
    if (!(expected && row.line >= header_.line) && row.cells.size() < (is_usual_label(row.label) ? 2U : 3U)) {
      return;
    }
    const std::string subject = "the row of " + excerpt(row.label);
    if (row.cells.size() < rows_.size() && !row.stray_word.empty()) {
      fail_at(row.line, fmt::format("{} has '{}' where X, PIX, PXB, PHB, NODE, SYS or NV and a count belongs", subject,
                                    row.stray_word));
    }
    if (row.cells.size() != rows_.size()) {
      fail_at(row.line, fmt::format("{} {}: it has {} cells, not {}", subject,
                                    row.cells.size() < rows_.size() ? "is cut short" : "is too long", row.cells.size(),
                                    rows_.size()));
    }
    fail_at(row.line, self_cells(row) == 0 ? subject + " has no X for itself; is the matrix cut short on the right?"
                                           : subject + " has more than one X");
  }

  /// People often keep only the GPUs' rows, which place the NICs well enough.
  [[nodiscard]] bool lacks_only_nic_rows() const {
    if (header_.labels.size() != rows_.size()) {
      return false;
    }
    for (std::size_t place = 0; place < rows_.size(); ++place) {
      if (is_gpu(header_.labels[place]) != (rows_[place] != nullptr)) {
        return false;
      }
    }
    return true;
  }

  void check_complete() {
    const std::size_t missing = std::find(rows_.begin(), rows_.end(), nullptr) - rows_.begin();
    if (missing == rows_.size()) {
      return;
    }
    if (!lacks_only_nic_rows()) {
      fail_at(missing > 0 ? rows_[missing - 1]->line : first_->line,
              fmt::format("the matrix is cut short: it has {} columns but {} rows; that of {} is missing", rows_.size(),
                          by_label_.size(),
                          missing < header_.labels.size() ? excerpt(header_.labels[missing])
                                                          : fmt::format("column {}", missing + 1)));
    }
    matrix_.warnings.emplace_back("the matrix is cut short before the NICs' rows; placed the NICs by the GPUs' rows");
  }

  void add_devices() {
    check_complete();
    int nics = 0;
    for (std::size_t place = 0; place < rows_.size(); ++place) {
      const Row* row = rows_[place];
      const std::string& label = row != nullptr ? row->label : header_.labels[place];
      Device device{.label = label, .is_gpu = is_gpu(label), .line = row != nullptr ? row->line : header_.line};
      device.ordinal = device.is_gpu ? number_after("GPU", label).value() : number_after("NIC", label).value_or(nics++);
      if (const auto name = found_.nic_names.find(label); name != found_.nic_names.end()) {
        device.nic_name = name->second;
      } else if (!device.is_gpu && !number_after("NIC", label)) {
        device.nic_name = label;
      }
      device.cells = row != nullptr ? row->cells : column(place);
      matrix_.devices.push_back(std::move(device));
    }
    if (!matrix_.devices.front().is_gpu) {
      fail_at(matrix_.devices.front().line, "the matrix does not start with a GPU");
    }
  }

  [[nodiscard]] std::vector<Cell> column(std::size_t place) const {
    std::vector<Cell> cells;
    cells.reserve(rows_.size());
    for (const Row* row : rows_) {
      cells.push_back(row != nullptr ? row->cells[place] : Cell{Relation::nvlink});
    }
    cells[place] = Cell{};
    return cells;
  }

  /// Compares the labels run together, since those of the header may be. A wrapped header ends early.
  void check_header() const {
    std::string heading = fmt::to_string(fmt::join(header_.labels, ""));
    for (const Device& device : matrix_.devices) {
      const std::size_t size = std::min(heading.size(), device.label.size());
      if (!begins_with(device.label, heading.substr(0, size))) {
        fail_at(device.line, fmt::format("the X of {} is not in the column that the header on line {} gives it",
                                         excerpt(device.label), header_.line));
      }
      heading.erase(0, size);
    }
    if (!heading.empty()) {
      fail_at(header_.line, fmt::format("the header ends in '{}', which has no row", excerpt(heading)));
    }
  }

  /// Each row is its own device's view, and a pair gets no more than the poorer one.
  void make_symmetric() {
    std::vector<Device>& devices = matrix_.devices;
    std::string first;
    for (std::size_t b = 0; b < devices.size(); ++b) {
      for (std::size_t a = 0; a < b; ++a) {
        Cell& cell = devices[b].cells[a];
        Cell& back = devices[a].cells[b];
        const auto says = [&] {
          return fmt::format("{} to {} is {}", excerpt(devices[b].label), excerpt(devices[a].label), to_string(cell));
        };
        if (cell != back && first.empty()) {
          first = fmt::format("{} on line {}, and {} the way back", says(), devices[b].line, to_string(back));
        }
        cell = back = poorer(cell, back);
        if (cell.nvlinks > 0 && !(devices[a].is_gpu && devices[b].is_gpu)) {
          fail_at(devices[b].line, says() + ", but only GPUs have NVLinks");
        }
        has_nvlink_ = has_nvlink_ || cell.nvlinks > 0;
      }
    }
    if (!first.empty()) {
      matrix_.warnings.push_back(fmt::format("rows differ by direction: {}; took the poorer of each pair", first));
    }
  }

  /// Empty cells leave no word. They are the leading ones: a container hides its GPU's CPUs before its NUMA node.
  void read_affinities() {
    std::size_t columns = header_.affinity_columns;
    for (const Row* row : rows_) {
      if (header_.affinity_columns == 0 && row != nullptr && is_gpu(row->label)) {
        columns = std::max(columns, row->after.size());
      }
    }
    for (std::size_t place = 0; place < rows_.size(); ++place) {
      Device& device = matrix_.devices[place];
      if (!device.is_gpu) {
        continue;
      }
      check_affinities_whole(place);
      std::vector<std::string> cells = header_.affinity_first ? rows_[place]->before : rows_[place]->after;
      if (header_.affinity_first && cells.size() > columns) {
        cells.erase(cells.begin(), cells.end() - static_cast<std::ptrdiff_t>(columns));
      }
      cells.resize(std::min(cells.size(), columns));
      cells.insert(cells.begin(), columns - cells.size(), "");
      cells.resize(3);
      if (!rises(cells[0]) || cells[2].find('-') != std::string::npos) {
        fail_broken_affinities(*rows_[place]);
      }
      device.first_cpu = first_number(cells[0]);
      device.cores = device.first_cpu ? cells[0] : "";
      device.numa_node = first_number(cells[1]);
      device.own_numa_node = number_after("", cells[2]);
    }
  }

  [[noreturn]] static void fail_broken_affinities(const Row& row) {
    fail_at(row.line, fmt::format("the row of {} is cut short or wrapped inside an affinity", row.label));
  }

  void check_affinities_whole(std::size_t place) const {
    const Row& row = *rows_[place];
    // A word that was wrapped counts twice.
    const bool too_many = row.is_wrapped && header_.affinity_columns > 0 && row.after.size() > header_.affinity_columns;
    if (row.has_broken_affinity || too_many) {
      fail_broken_affinities(row);
    }
    if (place > 0 && rows_[place - 1] != nullptr && row.line == found_.last_line &&
        row.after.size() < std::min(rows_[place - 1]->after.size(), header_.affinity_columns) &&
        (row.after.empty() || !same_word(row.after.back(), "N/A"))) {
      fail_at(row.line, fmt::format("the row of {} is cut short in its affinity columns", row.label));
    }
  }

  const Scan& found_;
  const Row* first_ = nullptr;
  Header header_;                 ///< Empty if the text has none.
  std::vector<const Row*> rows_;  ///< By column; nullptr where one is missing.
  std::map<std::string_view, const Row*> by_label_;
  bool has_nvlink_ = false;
  Matrix matrix_;
};

}  // namespace

bool shows_matrix(const Scan& found) {
  return found.p2p_line != 0 ||
         std::any_of(found.rows.begin(), found.rows.end(), [&](const Row& row) { return is_convincing(row, found); }) ||
         std::any_of(found.headers.begin(), found.headers.end(),
                     [](const Header& header) { return header.affinity_columns > 0; });
}

Matrix assemble(const Scan& found) { return Assembler(found).run(); }

}  // namespace topoplan::read::nvidia_smi
