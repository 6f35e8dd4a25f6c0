#include "plan/transfers/timing.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/disjoint_sets.hpp"
#include "base/interruption.hpp"
#include "model/adjacency.hpp"

namespace topoplan::planner::transfers {
namespace {

struct Part {
  const Path* path;
  double latency;
  std::uint64_t bytes;
};
using Parts = std::vector<Part>;

/// Pours a pair's rows, at these places, into its routes one after another, so that few rows are split.
void pour(const Network& network, const congestion::Commodity& pair, std::span<const std::size_t> places,
          std::span<const TransferRequest> rows, std::vector<Parts>& parts) {
  std::vector<const congestion::Column*> routes;
  for (const congestion::Column& column : pair.columns) {
    routes.push_back(&column);
  }
  // The last takes what rounding leaves, so it is the largest.
  std::stable_sort(routes.begin(), routes.end(),
                   [](const congestion::Column* a, const congestion::Column* b) { return a->weight < b->weight; });
  std::size_t route = 0;
  double room = std::round(routes[0]->weight);
  for (const std::size_t row : places) {
    for (std::uint64_t left = rows[row].size.count(); left > 0;) {
      const bool fits = route + 1 == routes.size() || room >= static_cast<double>(left);
      const std::uint64_t bytes = fits ? left : static_cast<std::uint64_t>(room);
      if (const Path& path = routes[route]->tree.arcs(); bytes > 0) {
        parts[row].push_back({&path, congestion::total_latency(network, path), bytes});
      }
      left -= bytes;
      room = fits ? room - static_cast<double>(bytes) : std::round(routes[++route]->weight);
    }
    std::reverse(parts[row].begin(), parts[row].end());
  }
}

/// When some parts can all have arrived, as far as one arc is concerned: they send until then less their latencies.
double arrival(const Parts& parts, double capacity) {
  allow_interruption();
  double bytes = 0;
  double least = infinity;
  double most = 0;
  for (const Part& part : parts) {
    bytes += static_cast<double>(part.bytes);
    least = std::min(least, part.latency);
    most = std::max(most, part.latency);
  }
  double early = std::max(most, least + bytes / capacity);
  double late = std::nextafter(most + bytes / capacity, infinity);
  while (late - early > 1e-12 * late) {
    const double middle = (early + late) / 2;
    double rate = 0;
    for (const Part& part : parts) {
      rate += static_cast<double>(part.bytes) / (middle - part.latency);
    }
    (rate > capacity ? early : late) = middle;
  }
  return late;
}

/// Times a transfer at a time, against what the arcs have been given so far.
class Timer {
 public:
  explicit Timer(const Network& network)
      : network_(network), users_(network.arcs().size()), arrivals_(users_.size()), free_(users_.size()) {}

  /// Lets these transfers share the arcs, and nothing else.
  void share(std::span<const Parts> transfers) {
    std::vector<ArcIndex> used;
    for (const Parts& parts : transfers) {
      for (const Part& part : parts) {
        for (const ArcIndex arc : *part.path) {
          used.push_back(arc);
          users_[arc].push_back(part);
        }
      }
    }
    for (const ArcIndex arc : used) {
      if (!users_[arc].empty()) {
        arrivals_[arc] = arrival(users_[arc], network_.arc(arc).capacity);
        users_[arc].clear();
      }
    }
  }

  /// Of one of the transfers last given to share().
  [[nodiscard]] TimedTransfer send(const Parts& parts, double start) const {
    TimedTransfer timed{.start = Duration(start)};
    for (const Part& part : parts) {
      const double end = arrival_of(part);
      Stream stream{
          {network_.arc(part.path->front()).from}, Bytes(part.bytes), Bytes(part.bytes) / Duration(end - part.latency)};
      for (const ArcIndex arc : *part.path) {
        stream.route.push_back(network_.arc(arc).to);
      }
      timed.streams.push_back(std::move(stream));
      timed.finish = std::max(timed.finish, Duration(start + end));
    }
    return timed;
  }

  /// Sends it alone, after those that have had their turn on its arcs.
  TimedTransfer take_turn(const Parts& parts) {
    allow_interruption();
    share({&parts, 1});
    double start = 0;
    for (const Part& part : parts) {
      for (const ArcIndex arc : *part.path) {
        start = std::max(start, free_[arc]);
      }
    }
    for (const Part& part : parts) {
      for (const ArcIndex arc : *part.path) {
        free_[arc] = std::max(free_[arc], start + arrival_of(part) - part.latency);
      }
    }
    return send(parts, start);
  }

 private:
  [[nodiscard]] double arrival_of(const Part& part) const {
    double end = 0;
    for (const ArcIndex arc : *part.path) {
      end = std::max(end, arrivals_[arc]);
    }
    return end;
  }

  const Network& network_;
  std::vector<Parts> users_;
  std::vector<double> arrivals_;
  std::vector<double> free_;
};

/// For each transfer, the same number as for those that it shares links with, directly or not.
std::vector<NodeIndex> find_rivals(const Network& network, const std::vector<Parts>& parts) {
  DisjointSets groups(parts.size());
  std::vector<std::uint32_t> last_user(network.arcs().size(), absent);
  for (std::uint32_t row = 0; row < parts.size(); ++row) {
    for (const Part& part : parts[row]) {
      for (const ArcIndex arc : *part.path) {
        groups.join(row, last_user[arc] == absent ? row : last_user[arc]);
        last_user[arc] = row;
      }
    }
  }
  std::vector<NodeIndex> rivals;
  for (std::uint32_t row = 0; row < parts.size(); ++row) {
    rivals.push_back(groups.of(row));
  }
  return rivals;
}

}  // namespace

std::vector<std::size_t> rows_by_pair(std::span<const TransferRequest> rows) {
  std::vector<std::size_t> places;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (rows[row].from != rows[row].to && rows[row].size.count() > 0) {
      places.push_back(row);
    }
  }
  std::ranges::stable_sort(places, {}, [&](std::size_t row) { return std::pair(rows[row].from, rows[row].to); });
  return places;
}

TransferPlan timetable(const Network& network, std::span<const TransferRequest> rows,
                       std::span<const std::size_t> by_pair, std::span<const congestion::Commodity> pairs) {
  std::vector<Parts> parts(rows.size());
  auto first = by_pair.begin();
  for (const congestion::Commodity& pair : pairs) {
    const auto last = std::find_if(first, by_pair.end(), [&](std::size_t row) {
      return rows[row].from != pair.source || rows[row].to != pair.sink;
    });
    pour(network, pair, {first, last}, rows, parts);
    first = last;
  }
  const std::vector<NodeIndex> rivals = find_rivals(network, parts);
  Timer timer(network);
  timer.share(parts);
  TransferPlan plan;
  std::vector<double> at_once(rows.size());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    plan.transfers.push_back(timer.send(parts[row], 0));
    at_once[rivals[row]] = std::max(at_once[rivals[row]], plan.transfers[row].finish.seconds());
  }

  std::vector<std::size_t> order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](std::size_t a, std::size_t b) { return rows[a].size < rows[b].size; });
  std::vector<TimedTransfer> turns(rows.size());
  std::vector<bool> turns_are_slower(rows.size());
  for (const std::size_t row : order) {
    if (!turns_are_slower[rivals[row]]) {
      turns[row] = timer.take_turn(parts[row]);
      turns_are_slower[rivals[row]] = turns[row].finish.seconds() > at_once[rivals[row]] * (1 + 1e-9);
    }
  }
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (!turns_are_slower[rivals[row]]) {
      plan.transfers[row] = std::move(turns[row]);
    }
    plan.time = std::max(plan.time, plan.transfers[row].finish);
  }
  return plan;
}

}  // namespace topoplan::planner::transfers
