// libnccl-tuner-topoplan.so. An error from here would fail the user's collective, so whatever goes wrong with the table
// leaves the choice to NCCL. The displaced tuner's errors are passed on, as they would arrive without us.
#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <stdexcept>
#include <string>
#include <system_error>

#include "read/formats/tuner_table.hpp"
#include "run/tuner/displaced.hpp"

namespace topoplan::run::tuner {

using namespace read::tuner_file;

namespace {

/// Of one communicator.
struct Context {
  std::unique_ptr<Displaced> displaced;
  std::vector<Row> rows{};  ///< For its size.
};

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

std::vector<Row> rows_for(const Opening& opening) {
  const char* path = std::getenv("TOPOPLAN_TUNER_FILE");
  if (path == nullptr || *path == '\0') {
    say(opening.logger, log_warning, "TUNER/topoplan: TOPOPLAN_TUNER_FILE is not set, so NCCL chooses alone");
    return {};
  }
  try {
    std::vector<Row> rows = parse_table(contents_of(path));
    std::erase_if(rows, [&](const Row& row) { return row.ranks != opening.ranks || row.nodes != opening.nodes; });
    say(opening.logger, log_information, "TUNER/topoplan: %s has %zu rows for %zu ranks on %zu nodes", path,
        rows.size(), opening.ranks, opening.nodes);
    return rows;
  } catch (const std::exception& error) {
    say(opening.logger, log_warning, "TUNER/topoplan: %s is ignored, so NCCL chooses alone: %s", path, error.what());
    return {};
  }
}

int start(int version, const Opening& opening, void** result) noexcept try {
  *result = nullptr;
  auto context = std::make_unique<Context>(Context{Displaced::find(version)});
  if (version >= 3) {  // Before that, a tuner is not told NCCL's own choice.
    context->rows = rows_for(opening);
  }
  if (context->displaced) {
    const auto constants = [&] { return opening.constants != nullptr ? *opening.constants : Constants{}; };
    const Constants before = constants();
    if (const int status = context->displaced->init(opening); status != success) {
      return status;
    }
    const bool recalibrated = constants() != before;
    if (recalibrated) {
      context->rows.clear();
    }
    say(opening.logger, log_information, "TUNER/topoplan: the tuner %s %s", context->displaced->name(),
        recalibrated ? "changes NCCL's model, so the table is not used" : "chooses first");
  }
  *result = context.release();
  return success;
} catch (const std::bad_alloc&) {
  return system_error;  // To go on alone, choosing unlike the other ranks, could hang.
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

void follow_table(const std::vector<Row>& rows, const Question& question) {
  // Ranks may differ in whether their buffers are registered, yet must choose alike, so that plays no part.
  const auto row = std::find_if(rows.begin(), rows.end(), [&](const Row& candidate) {
    return static_cast<int>(candidate.collective) == question.collective && candidate.least_bytes <= question.bytes &&
           question.bytes <= candidate.most_bytes;
  });
  // Several operations on a channel share their latency, and the table is about one alone.
  if (row != rows.end() && question.operations <= 1) {
    apply(*row, {question.costs, static_cast<std::size_t>(question.algorithms),
                 static_cast<std::size_t>(question.protocols)});
  }
}

/// Changes with any change to the costs or the channels.
std::size_t answer_so_far(const Question& question) {
  const std::string_view costs(reinterpret_cast<const char*>(question.costs),
                               sizeof(float) * question.algorithms * question.protocols);
  return std::hash<std::string_view>()(costs) + (question.channels != nullptr ? *question.channels : 0);
}

/// The displaced tuner knows its own network best, so the table speaks only where that one is silent.
int answer(const Context& context, const Question& question) {
  if (question.costs == nullptr || question.algorithms <= 0 || question.protocols <= 0) {
    return success;
  }
  if (context.displaced) {
    const std::size_t before = answer_so_far(question);
    const int status = context.displaced->choose(question);
    if (status != success || answer_so_far(question) != before) {
      return status;
    }
  }
  follow_table(context.rows, question);
  return success;
}

const Displaced* displaced_in(void* context) { return static_cast<Context*>(context)->displaced.get(); }

template <int version>
int init(std::size_t ranks, std::size_t nodes, Logger logger, void** context) noexcept {
  return start(version, {ranks, nodes, logger}, context);
}

template <int version>
int init_from_v5(void** context, std::uint64_t communicator, std::size_t ranks, std::size_t nodes, Logger logger,
                 void* domains, Constants* constants) noexcept {
  return start(version, {ranks, nodes, logger, communicator, domains, constants}, context);
}

int choose_v2(void* context, int collective, std::size_t bytes, int collnet, int nvls, int operations, int* algorithm,
              int* protocol, int* channels) noexcept {
  const Displaced* other = displaced_in(context);
  return other != nullptr
             ? other->choose_v2(collective, bytes, collnet, nvls, operations, algorithm, protocol, channels)
             : success;
}

// NOLINTBEGIN(readability-non-const-parameter): both are written through the Question.
int choose(void* context, int collective, std::size_t bytes, int operations, float* costs, int algorithms,
           int protocols, int registered, int* channels) noexcept {
  return answer(*static_cast<Context*>(context),
                {collective, bytes, operations, costs, algorithms, protocols, registered, channels});
}
// NOLINTEND(readability-non-const-parameter)

int choose_v3(void* context, int collective, std::size_t bytes, int operations, float* costs, int algorithms,
              int protocols, int* channels) noexcept {
  return choose(context, collective, bytes, operations, costs, algorithms, protocols, 0, channels);
}

int chunk_size(void* context, int collective, std::size_t bytes, int algorithm, int protocol, int channels,
               std::size_t* chunk) noexcept {
  const Displaced* other = displaced_in(context);
  return other != nullptr ? other->chunk_size(collective, bytes, algorithm, protocol, channels, chunk) : success;
}

int destroy(void* context) noexcept {
  const std::unique_ptr<Context> owned(static_cast<Context*>(context));
  return owned && owned->displaced ? owned->displaced->destroy() : success;
}

}  // namespace

extern "C" const InterfaceV2 ncclTunerPlugin_v2{own_name, init<2>, choose_v2, destroy};
extern "C" const InterfaceV3 ncclTunerPlugin_v3{own_name, init<3>, choose_v3, destroy};
extern "C" const InterfaceV4 ncclTunerPlugin_v4{own_name, init<4>, choose, destroy};
extern "C" const InterfaceV5 ncclTunerPlugin_v5{own_name, init_from_v5<5>, choose, destroy};
extern "C" const InterfaceV6 ncclTunerPlugin_v6{{own_name, init_from_v5<6>, choose, destroy}, chunk_size};

}  // namespace topoplan::run::tuner
