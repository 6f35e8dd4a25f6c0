#include "read/formats/nvidia_smi/status.hpp"

#include <fmt/format.h>

#include <array>
#include <span>

#include "base/letters.hpp"
#include "base/messages.hpp"
#include "base/numbers.hpp"
#include "read/formats/nvidia_smi/scan.hpp"
#include "read/formats/pasted_text.hpp"

namespace topoplan::read::nvidia_smi {
namespace {

using namespace std::string_view_literals;

constexpr int most_ports = 256;
constexpr std::size_t most_peer_cells = 4 * Matrix::max_devices * Matrix::max_devices;
constexpr std::array peer_words = {"X"sv, "OK"sv, "U"sv, "CNS"sv, "GNS"sv, "TNS"sv, "NS"sv, "DR"sv};

std::optional<Bandwidth> rate_in(std::string_view figure, std::string_view unit) {
  std::string digits(figure);
  std::replace(digits.begin(), digits.end(), ',', '.');
  const double rate = real_number(digits).value_or(-1);
  return same_word(unit, "GB/s") && rate >= 0 && rate < 1e6 ? std::optional(1_GBps * rate) : std::nullopt;
}

class StatusScanner {
 public:
  Status run(std::string_view text) {
    for (PastedText lines(text); lines.next();) {
      words_ = lines.words();
      line_ = lines.number();
      for (std::size_t at = 0; at < words_.size(); ++at) {
        take_word(at);
      }
    }
    end_gpu();
    return std::move(found_);
  }

 private:
  [[nodiscard]] std::string_view word(std::size_t at) const { return at < words_.size() ? words_[at] : ""; }

  void take_word(std::size_t at) {
    const auto number = number_after("", word(at + 1));
    if (number && same_word(word(at), "GPU")) {
      end_gpu();
      gpu_ = number;
      ports_ = {.line = line_};
    } else if (gpu_ && number && same_word(word(at), "Link")) {
      take_link(*number, word(at + 2), word(at + 3));
    } else if (gpu_ && same_word(word(at), "all") && same_word(word(at + 1), "links") &&
               same_word(word(at + 3), "inactive")) {
      ports_.none_active = true;
    } else if (same_word(word(at), "topo") && same_word(word(at + 1), "p2p")) {
      about_access_ = !same_word(word(at + 2), "n") && !same_word(word(at + 2), "a");
    } else if (const auto gpu = number_after("GPU", word(at))) {
      take_peer_row(*gpu, at + 1);
    }
  }

  /// Other options of `nvlink` print lines that start alike, with counters and capabilities.
  void take_link(int link, std::string_view state, std::string_view unit) {
    const auto rate = rate_in(state, unit);
    if (!rate && !same_word(state, "active") && !same_word(state, "inactive")) {
      return;
    }
    if (link < ports_.listed) {
      fail_at(line_, fmt::format("link {} of GPU {} is out of order; is a GPU's heading missing?", link, gpu_.value()));
    }
    if (link >= most_ports) {
      fail_at(line_, fmt::format("no GPU has a link {}", link));
    }
    ports_.listed = link + 1;
    if (rate ? *rate >= 1_GBps : same_word(state, "active")) {
      ++ports_.active;
      ports_.slowest = ports_.slowest && rate ? std::min(ports_.slowest, rate) : std::max(ports_.slowest, rate);
    }
  }

  void end_gpu() {
    if (!gpu_ || (ports_.listed == 0 && !ports_.none_active)) {
      return;
    }
    const Ports& earlier = found_.ports.emplace(*gpu_, ports_).first->second;
    if (earlier.active != ports_.active || earlier.listed != ports_.listed) {
      fail_at(ports_.line,
              fmt::format("the links of GPU {} differ from those on line {}; keep one machine's", *gpu_, earlier.line));
    }
  }

  void take_peer_row(int gpu, std::size_t at) {
    PeerRow row{gpu, line_};
    for (;; ++at) {
      const auto* known = std::find_if(peer_words.begin(), peer_words.end(),
                                       [&](std::string_view cell) { return same_word(cell, word(at)); });
      if (known == peer_words.end()) {
        break;
      }
      if (++peer_cells_ > most_peer_cells) {
        fail_at(line_, "the text has too many rows of `nvidia-smi topo -p2p`; keep one machine's");
      }
      row.cells.push_back(*known);
    }
    if (row.cells.size() > 1 && std::count(row.cells.begin(), row.cells.end(), "X") == 1) {
      found_.skipped_peer_table = found_.skipped_peer_table || !about_access_;
      if (about_access_) {
        found_.peer_rows.push_back(std::move(row));
      }
    }
  }

  Status found_;
  std::span<const std::string_view> words_;
  std::size_t line_ = 0;
  std::optional<int> gpu_;
  Ports ports_;
  bool about_access_ = true;
  std::size_t peer_cells_ = 0;
};

/// The places of the matrix's GPUs, by their numbers.
using Places = std::map<int, std::size_t>;

std::size_t place_of_gpu(const Places& places, int gpu, std::size_t line) {
  const auto found = places.find(gpu);
  if (found == places.end()) {
    fail_at(line, fmt::format("the matrix has no GPU {}; is this from another machine?", gpu));
  }
  return found->second;
}

/// Tables for atomics or NVLink look the same, and refuse pairs that can read and write. So one OK is enough.
void add_peer_access(Matrix& matrix, const Places& places, const std::vector<PeerRow>& rows) {
  std::map<std::pair<std::size_t, std::size_t>, std::string_view> answers;
  for (const PeerRow& row : rows) {
    const std::size_t own = place_of_gpu(places, row.gpu, row.line);
    if (row.cells.size() != places.size()) {
      fail_at(row.line, fmt::format("the peer access row of GPU{} has {} cells, but the matrix has {} GPUs", row.gpu,
                                    row.cells.size(), places.size()));
    }
    auto column = places.begin();
    for (const std::string_view cell : row.cells) {
      const std::size_t peer = (column++)->second;
      if ((cell == "X") != (peer == own)) {
        fail_at(row.line, fmt::format("the peer access row of GPU{} has its X in another GPU's column", row.gpu));
      }
      if (cell != "X" && cell != "U") {
        std::string_view& answer = answers[{own, peer}];
        answer = answer == "OK" ? answer : cell;
      }
    }
  }
  std::string example;
  std::size_t pairs = 0;
  for (const auto& [pair, answer] : answers) {
    Device& from = matrix.devices[pair.first];
    Device& to = matrix.devices[pair.second];
    if (answer != "OK" && from.unreachable.insert(pair.second).second) {
      to.unreachable.insert(pair.first);
      example = pairs++ == 0 ? fmt::format("{} and {} ({})", from.label, to.label, answer) : example;
    }
  }
  if (pairs > 0) {
    matrix.warnings.push_back(fmt::format("peer access is off between {}{}", example,
                                          pairs > 1 ? fmt::format(", the first of {} such pairs", pairs) : ""));
  }
}

}  // namespace

Status scan_status(std::string_view text) { return StatusScanner().run(text); }

void refine(Matrix& matrix, const Status& status) {
  Places places;
  for (std::size_t place = 0; place < matrix.devices.size(); ++place) {
    if (matrix.devices[place].is_gpu) {
      places[matrix.devices[place].ordinal] = place;
    }
  }
  for (const auto& [gpu, ports] : status.ports) {
    matrix.devices[place_of_gpu(places, gpu, ports.line)].ports = ports;
  }
  add_peer_access(matrix, places, status.peer_rows);
  if (status.skipped_peer_table) {
    matrix.warnings.emplace_back("`topo -p2p n` and `topo -p2p a` do not show peer access; `topo -p2p r` does");
  }
}

}  // namespace topoplan::read::nvidia_smi
