#include "topoplan/parallel.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/words.hpp"

namespace topoplan {
namespace {

constexpr std::uint64_t max_ranks = 1U << 20U;
constexpr std::uint64_t max_rows = 1U << 25U;
constexpr double max_row_bytes = 1e18;
constexpr double bytes_per_value = 2;

struct Degree {
  std::string_view name;
  std::uint32_t Parallelism::*member;
};
constexpr std::array<Degree, 5> degrees{{{"tp", &Parallelism::tp},
                                         {"cp", &Parallelism::cp},
                                         {"dp", &Parallelism::dp},
                                         {"pp", &Parallelism::pp},
                                         {"ep", &Parallelism::ep}}};

/// Groups of `size` ranks that lie `stride` apart.
struct Axis {
  std::uint32_t stride;
  std::uint32_t size;

  [[nodiscard]] std::uint32_t position(std::uint32_t rank) const { return rank / stride % size; }
  /// The member `ahead` places further round the group.
  [[nodiscard]] std::uint32_t after(std::uint32_t rank, std::uint32_t ahead) const {
    return rank - position(rank) * stride + (position(rank) + ahead) % size * stride;
  }
  /// What each member sends to the next in a ring allreduce.
  [[nodiscard]] double allreduce(double bytes) const { return 2 * bytes * (size - 1) / size; }
};

void add_row(std::vector<Traffic>& rows, std::uint32_t from, std::uint32_t to, double bytes) {
  if (bytes > max_row_bytes) {
    throw Error(fmt::format("the model is too large: one rank would send another {:.3g} bytes in a step", bytes));
  }
  if (from != to) {
    rows.push_back({from, to, Bytes(static_cast<std::uint64_t>(std::ceil(bytes)))});
  }
}

}  // namespace

Parallelism parse_parallelism(std::string_view text) {
  Parallelism result{0, 0, 0, 0, 0};
  for (const std::string_view part : words::split(text, ',')) {
    const std::vector<std::string_view> sides = words::split(part, '=');
    const std::string name = words::lower(sides.front());
    const auto* degree = std::find_if(degrees.begin(), degrees.end(), [&](Degree each) { return each.name == name; });
    if (sides.size() != 2 || degree == degrees.end()) {
      throw Error(fmt::format("'{}' is not tp, cp, dp, pp or ep with a number, as in tp=8,pp=4,dp=16", part));
    }
    const std::uint64_t count = words::whole_number(sides.back()).value_or(0);
    if (count == 0 || count > max_ranks) {
      throw Error(fmt::format("{} must be a whole number from 1 to {}, not '{}'", name, max_ranks, sides.back()));
    }
    if (result.*degree->member != 0) {
      throw Error(fmt::format("{} is given twice", name));
    }
    result.*degree->member = static_cast<std::uint32_t>(count);
  }
  const bool dp_given = result.dp != 0;
  for (const Degree& degree : degrees) {
    result.*degree.member = std::max(result.*degree.member, 1U);
  }
  if (!dp_given) {
    result.dp = result.ep / std::gcd(result.ep, result.cp);
  }
  return result;
}

std::uint32_t rank_count(const Parallelism& parallelism) {
  const auto [tp, cp, dp, pp, ep] = parallelism;
  if (std::min({tp, cp, dp, pp, ep}) == 0) {
    throw Error("tp, cp, dp, pp and ep must each be at least 1");
  }
  const double ranks = static_cast<double>(tp) * cp * dp * pp;
  if (ranks > max_ranks) {
    throw Error(fmt::format("a job can have at most {} ranks, not {}", max_ranks, ranks));
  }
  if (cp * dp % ep != 0) {
    throw Error(fmt::format("ep={} must divide cp x dp, which is {}: experts add no ranks of their own", ep, cp * dp));
  }
  return static_cast<std::uint32_t>(ranks);
}

std::vector<Traffic> training_traffic(const Parallelism& parallelism, const ModelShape& model) {
  const std::uint32_t ranks = rank_count(parallelism);
  const auto [tp, cp, dp, pp, ep] = parallelism;
  if (std::min({model.layers, model.hidden, model.sequence, model.batch, model.top_k}) == 0) {
    throw Error("a model's layers, hidden size, sequence, batch and top-k must each be at least 1");
  }
  if (std::uint64_t{ranks} * (ep + 5) > max_rows) {
    throw Error(fmt::format("ep={} on {} ranks would pass the limit of {} rows of traffic", ep, ranks, max_rows));
  }
  const Axis tensor{1, tp};
  const Axis context{tp, cp};
  const Axis replicas{tp, cp * dp};  // Context-parallel ranks hold the same weights too.
  const Axis experts{tp, ep};
  const Axis expert_replicas{tp * ep, cp * dp / ep};
  const Axis stages{tp * cp * dp, pp};

  const double layers = static_cast<double>(model.layers) / pp;
  const double activations = bytes_per_value * model.batch * model.sequence * model.hidden / cp;
  const double shard = activations / tp;
  // A layer has four square matrices' worth of weights for attention and eight for its MLP, or for each expert.
  const double matrix = bytes_per_value * model.hidden * model.hidden * layers / tp;

  std::vector<Traffic> rows;
  for (std::uint32_t rank = 0; rank < ranks; ++rank) {
    add_row(rows, rank, tensor.after(rank, 1), 4 * layers * tensor.allreduce(activations));
    // Keys and values go round once forwards, and once backwards with their gradients.
    add_row(rows, rank, context.after(rank, 1), 6 * layers * (cp - 1) * shard);
    add_row(rows, rank, replicas.after(rank, 1), replicas.allreduce((ep > 1 ? 4 : 12) * matrix));
    if (ep > 1) {
      add_row(rows, rank, expert_replicas.after(rank, 1), expert_replicas.allreduce(8 * matrix));
    }
    for (std::uint32_t ahead = 1; ahead < ep; ++ahead) {
      add_row(rows, rank, experts.after(rank, ahead), 4 * layers * model.top_k * shard / ep);
    }
    if (stages.position(rank) + 1 < pp) {
      add_row(rows, rank, stages.after(rank, 1), shard);
      add_row(rows, stages.after(rank, 1), rank, shard);
    }
  }
  return rows;
}

}  // namespace topoplan
