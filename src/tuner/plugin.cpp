// libnccl-tuner-topoplan.so. An error from here would fail the user's collective, so every call returns success, and
// whatever goes wrong leaves the choice to NCCL.
#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <stdexcept>
#include <string>
#include <system_error>

#include "tuner/interface.hpp"
#include "tuner/table.hpp"

namespace topoplan::tuner {
namespace {

/// A communicator's context: the rows for its size. Null if there are none.
using Rows = std::vector<Row>;

std::string contents_of(const char* path) {
  constexpr std::size_t most_bytes = std::size_t{4} << 20U;
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path, "rb"), std::fclose);
  std::string text;
  std::array<char, 4096> block{};
  while (file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    text.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    if (text.size() > most_bytes) {
      throw std::runtime_error("it is larger than 4 MiB");
    }
  }
  if (!file || std::ferror(file.get()) != 0) {
    throw std::system_error(errno, std::generic_category());
  }
  return text;
}

template <typename... Values>
void say(Logger logger, int level, const char* format, Values... values) {
  if (logger != nullptr) {
    logger(level, log_init_and_tuning, "topoplan", 0, format, values...);
  }
}

int init(std::size_t ranks, std::size_t nodes, Logger logger, void** context) noexcept {
  *context = nullptr;
  const char* path = std::getenv("TOPOPLAN_TUNER_FILE");
  if (path == nullptr || *path == '\0') {
    say(logger, log_warning, "TUNER/topoplan: TOPOPLAN_TUNER_FILE is not set, so NCCL chooses alone");
    return success;
  }
  try {
    auto rows = std::make_unique<Rows>(parse_table(contents_of(path)));
    std::erase_if(*rows, [&](const Row& row) { return row.ranks != ranks || row.nodes != nodes; });
    say(logger, log_information, "TUNER/topoplan: %s has %zu rows for %zu ranks on %zu nodes", path, rows->size(),
        ranks, nodes);
    *context = rows->empty() ? nullptr : rows.release();
  } catch (const std::exception& error) {
    say(logger, log_warning, "TUNER/topoplan: %s is ignored, so NCCL chooses alone: %s", path, error.what());
  }
  return success;
}

/// NCCL's estimates in microseconds. An older NCCL has fewer algorithms, and a newer one may have more of either.
struct Costs {
  float* values;
  std::size_t algorithms;
  std::size_t protocols;

  /// Null if NCCL cannot run the cell.
  [[nodiscard]] float* find(std::size_t cell) const {
    const std::size_t algorithm = cell / protocol_words.size();
    const std::size_t protocol = cell % protocol_words.size();
    if (algorithm >= algorithms || protocol >= protocols) {
      return nullptr;
    }
    float* cost = values + algorithm * protocols + protocol;
    return *cost >= 0 ? cost : nullptr;
  }

  /// What NCCL would run: the first of the cheapest.
  [[nodiscard]] const float* cheapest() const {
    const float* best = nullptr;
    for (const float* cost = values; cost != values + algorithms * protocols; ++cost) {
      best = *cost >= 0 && (best == nullptr || *cost < *best) ? cost : best;
    }
    return best;
  }
};

/// Above 8 ranks NCCL multiplies Ring's cost by 1024 for FP8, whose long chains of sums lose precision. A plugin is not
/// told the type, so a Ring that is dearer than any real difference in speed is taken to carry that penalty.
bool is_penalised(const Row& row, float cost, float cheapest) {
  constexpr float largest_real_ratio = 16;
  return row.ranks > 8 && algorithm_words.at(row.use / protocol_words.size()) == "ring" &&
         cost > largest_real_ratio * cheapest;
}

void apply(const Row& row, const Costs& costs) {
  float* wanted = costs.find(row.use);
  const float* own = costs.cheapest();
  if (wanted == nullptr || is_penalised(row, *wanted, *own)) {
    return;
  }
  for (std::size_t cell = 0; cell < cell_count; ++cell) {
    if (row.in_place_of[cell] && costs.find(cell) == own) {
      *wanted = 0;
    }
  }
}

int choose(void* context, int collective, std::size_t bytes, int operations, float* costs, int algorithms,
           int protocols, int* /*channels*/) noexcept {
  // Several operations on a channel share their latency, and the table is about one alone.
  if (context == nullptr || costs == nullptr || operations > 1 || algorithms <= 0 || protocols <= 0) {
    return success;
  }
  const Rows& rows = *static_cast<const Rows*>(context);
  const auto row = std::find_if(rows.begin(), rows.end(), [&](const Row& candidate) {
    return static_cast<int>(candidate.collective) == collective && candidate.least_bytes <= bytes &&
           bytes <= candidate.most_bytes;
  });
  if (row != rows.end()) {
    apply(*row, {costs, static_cast<std::size_t>(algorithms), static_cast<std::size_t>(protocols)});
  }
  return success;
}

/// Ranks may differ in whether their buffers are registered, yet must choose alike, so that plays no part.
int choose_v4(void* context, int collective, std::size_t bytes, int operations, float* costs, int algorithms,
              int protocols, int /*registered*/, int* channels) noexcept {
  return choose(context, collective, bytes, operations, costs, algorithms, protocols, channels);
}

int init_v5(void** context, std::uint64_t /*communicator*/, std::size_t ranks, std::size_t nodes, Logger logger,
            void* /*domains*/, void* /*constants*/) noexcept {
  return init(ranks, nodes, logger, context);
}

int destroy(void* context) noexcept {
  delete static_cast<Rows*>(context);
  return success;
}

}  // namespace

extern "C" const InterfaceV3 ncclTunerPlugin_v3{"topoplan", init, choose, destroy};
extern "C" const InterfaceV4 ncclTunerPlugin_v4{"topoplan", init, choose_v4, destroy};
extern "C" const InterfaceV5 ncclTunerPlugin_v5{"topoplan", init_v5, choose_v4, destroy};

}  // namespace topoplan::tuner
