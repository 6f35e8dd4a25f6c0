#include "read/formats/xpu_smi.hpp"

#include <fmt/format.h>

#include <array>

#include "base/letters.hpp"
#include "base/messages.hpp"
#include "model/presets/box_builder.hpp"
#include "read/formats/gpu_option.hpp"
#include "read/formats/nvidia_smi/pcie_tree.hpp"
#include "read/formats/nvidia_smi/scan.hpp"
#include "read/formats/pasted_text.hpp"

namespace topoplan::read::xpu_smi {
namespace {

// The PCIe cells mean what nvidia-smi's do, so its tree is built from them.
using nvidia_smi::number_after;
using nvidia_smi::Relation;

struct Cell {
  Relation relation = Relation::self;
  int lanes = 0;  ///< Of Xe Link.
  bool same_card = false;

  bool operator==(const Cell&) const = default;
};

struct Row {
  std::string label;  ///< GPU 0/1 or NIC0.
  std::vector<Cell> cells;
  std::string after;  ///< The word that ended the cells, which should be the list of CPUs.
  std::size_t line = 0;
};

bool is_gpu(const Row& row) { return row.label.starts_with("GPU"); }

std::optional<Cell> cell_of(std::string_view word) {
  // XL* has lost its star. Such a pair has no link of its own, and its place in the PCIe tree is hidden.
  constexpr auto cells = std::to_array<std::pair<std::string_view, Cell>>({{"S", {Relation::self}},
                                                                           {"MDF", {Relation::pix, 0, true}},
                                                                           {"PIX", {Relation::pix}},
                                                                           {"PXB", {Relation::pxb}},
                                                                           {"PHB", {Relation::phb}},
                                                                           {"NODE", {Relation::node}},
                                                                           {"SYS", {Relation::sys}},
                                                                           {"XL", {Relation::nvlink}}});
  for (const auto& [name, cell] : cells) {
    if (same_word(word, name)) {
      return cell;
    }
  }
  const std::optional<int> lanes = number_after("XL", word);
  return lanes > 0 ? std::optional(Cell{Relation::nvlink, lanes.value()}) : std::nullopt;
}

/// The label that ends with this word; empty if none does.
std::string label_ending(std::string_view before, std::string_view word) {
  if (const auto nic = number_after(same_word(before, "NIC") ? "" : "NIC", word)) {
    return fmt::format("NIC{}", *nic);
  }
  const std::size_t slash = word.find('/');
  if (slash == std::string_view::npos) {
    return {};
  }
  const auto card = number_after(same_word(before, "GPU") ? "" : "GPU", word.substr(0, slash));
  const auto tile = number_after("", word.substr(slash + 1));
  return card && tile ? fmt::format("GPU {}/{}", *card, *tile) : std::string();
}

/// A row is a label and then cells, one of which is S.
std::optional<Row> row_of(const PastedText& lines) {
  const std::vector<std::string_view>& line = lines.words();
  Row row{.label = {}, .cells = {}, .after = {}, .line = lines.number()};
  std::size_t at = 0;
  for (; at < line.size() && row.label.empty(); ++at) {
    row.label = label_ending(at > 0 ? line[at - 1] : "", line[at]);
  }
  for (; at < line.size() && row.after.empty(); ++at) {
    if (const auto cell = cell_of(line[at])) {
      row.cells.push_back(*cell);
    } else {
      row.after = line[at];
    }
  }
  return row.cells.empty() ? std::nullopt : std::optional(row);
}

std::optional<int> first_cpu(const Row& row) {
  return number_after("", std::string_view(row.after).substr(0, row.after.find_first_of("-,")));
}

std::vector<Row> rows_of(std::string_view text) {
  std::vector<Row> rows;
  for (PastedText lines(text); lines.next();) {
    std::optional<Row> row = row_of(lines);
    if (!row) {
      continue;
    }
    const auto earlier =
        std::find_if(rows.begin(), rows.end(), [&](const Row& old) { return old.label == row->label; });
    if (earlier != rows.end() && earlier->cells != row->cells) {
      fail_at(row->line, fmt::format("the row of {} differs from that on line {}; keep one machine's matrix",
                                     row->label, earlier->line));
    }
    if (earlier == rows.end()) {
      rows.push_back(std::move(*row));
    }
    if (rows.size() > nvidia_smi::Matrix::max_devices) {
      fail_at(lines.number(), fmt::format("a matrix can have at most {} devices", nvidia_smi::Matrix::max_devices));
    }
  }
  return rows;
}

void check(const std::vector<Row>& rows) {
  for (std::size_t place = 0; place < rows.size(); ++place) {
    const Row& row = rows[place];
    if (row.cells.size() < rows.size() && !row.after.empty() && !first_cpu(row)) {
      fail_at(row.line, fmt::format("the row of {} has '{}' where S, MDF, XL and a count, or a PCIe cell belongs",
                                    row.label, excerpt(row.after)));
    }
    if (row.cells.size() != rows.size()) {
      fail_at(row.line, fmt::format("the matrix is cut short: it has {} rows, but that of {} has {} cells", rows.size(),
                                    row.label, row.cells.size()));
    }
    if (row.cells[place] != Cell{} || std::count(row.cells.begin(), row.cells.end(), Cell{}) != 1) {
      fail_at(row.line, fmt::format("the row of {} must have S in column {} and in no other", row.label, place + 1));
    }
    for (std::size_t other = 0; other < place; ++other) {
      if (row.cells[other] != rows[other].cells[place]) {
        fail_at(row.line, fmt::format("{} to {} differs from the way back on line {}", row.label, rows[other].label,
                                      rows[other].line));
      }
    }
  }
}

void add_tile_links(const std::vector<Row>& rows, Topology& box) {
  for (NodeIndex a = 0; a < rows.size(); ++a) {
    for (NodeIndex b = a + 1; b < rows.size(); ++b) {
      const Cell cell = rows[a].cells[b];
      if (cell.same_card) {
        box.add_link(a, b, hardware::between_intel_tiles());
        box.warn(fmt::format("the matrix gives no rate for MDF; assumed {}",
                             to_string(box.links().back().bandwidth.value())));
      } else if (cell.lanes > 0) {
        box.add_link(a, b, hardware::xelink(cell.lanes));
        box.warn(fmt::format("the matrix gives no rate for Xe Link; assumed {} for four lanes",
                             to_string(hardware::xelink(4).bandwidth.value())));
      }
    }
  }
}

}  // namespace

bool recognises(std::string_view text) {
  if (!mentions(text, "/0") && !mentions(text, "/1")) {
    return false;
  }
  for (PastedText lines(text); lines.next();) {
    const std::optional<Row> row = row_of(lines);
    if (row && is_gpu(*row) && std::count(row->cells.begin(), row->cells.end(), Cell{}) > 0) {
      return true;
    }
  }
  return false;
}

Topology read(std::string_view text, const LoadOptions& options) {
  given_gpu(options, NodeKind::intel);
  const std::vector<Row> rows = rows_of(text);
  check(rows);
  Topology box;
  nvidia_smi::Matrix matrix;
  int gpus = 0;
  int nics = 0;
  for (const Row& row : rows) {
    const bool gpu = is_gpu(row);
    const int ordinal = gpu ? gpus++ : nics++;
    box.add_node({.id = fmt::format("{}{}", gpu ? "gpu" : "nic", ordinal),
                  .kind = gpu ? NodeKind::intel : NodeKind::nic,
                  .host = BoxBuilder::host,
                  .ordinal = ordinal});
    matrix.devices.push_back({.label = row.label, .is_gpu = gpu, .line = row.line, .first_cpu = first_cpu(row)});
    for (const Cell cell : row.cells) {
      matrix.devices.back().cells.push_back({cell.relation});
    }
  }
  add_tile_links(rows, box);
  // Only the Data Center GPU Max has tiles or Xe Links, and it is Gen5.
  const LinkProperties pcie = given_pcie(options, box.links().empty() ? 4 : 5, box);
  nvidia_smi::add_pcie_tree(matrix, {pcie, hardware::socket_link(pcie.generation.value()), std::nullopt}, box);
  return box;
}

}  // namespace topoplan::read::xpu_smi
