#include "plan/placement/swaps.hpp"

#include "base/interruption.hpp"

namespace topoplan::planner::placement {
namespace {

/// Bytes times distance, with both directions of a pair taken as alike.
class Distances {
 public:
  Distances(Machine& machine, const TaskGraph& graph) : order_(machine.order()), graph_(graph) {
    for (const Arc& arc : machine.network().arcs()) {
      narrowest_ = std::min(narrowest_, arc.capacity);
    }
    if (const Rank size = machine.size(); size <= Machine::small) {
      constexpr double tie_break = 1e-4;
      table_.resize(std::size_t{size} * size);
      for (Rank from = 0; from < size; ++from) {
        for (Rank to = 0; to < size; ++to) {
          const double one_way = 1 / machine.width(from, to) + tie_break * machine.length(from, to);
          table_[from * size + to] += one_way;
          table_[to * size + from] += one_way;
        }
      }
    }
  }

  double lift(const Seating& seating, Task one, Task other) { return -put(seating, one, other); }
  double put(const Seating& seating, Task one, Task other) {
    return around(seating, one) + (other == absent ? 0 : around(seating, other));
  }
  void settle(bool /*keep*/) {}

  double total(const Seating& seating) {
    double sum = 0;
    for (Task task = 0; task < graph_.size(); ++task) {
      sum += around(seating, task);
    }
    return sum;
  }
  [[nodiscard]] std::uint64_t steps() const { return steps_; }

 private:
  double around(const Seating& seating, Task task) {
    const Rank here = seating[task];
    double sum = 0;
    for (const auto& edge : graph_.edges(task)) {
      const Rank there = seating[edge.to];
      sum += table_.empty() ? edge.bytes / std::max(order_.width(here, there), narrowest_)
                            : edge.bytes * table_[here * order_.size() + there];
    }
    steps_ += 1 + graph_.edges(task).size();
    return sum;
  }

  const WidthOrder& order_;
  const TaskGraph& graph_;
  double narrowest_ = infinity;
  std::vector<double> table_;
  std::uint64_t steps_ = 0;
};

/// Few swaps change the busiest link itself, so they are judged by the sum of the fourth powers of the links' times.
class Loads {
 public:
  Loads(Machine& machine, std::span<const Flow> flows, const Seating& seating)
      : machine_(machine), flows_of_(seating.size()), bytes_(machine.loads(flows, seating)) {
    for (const Flow& flow : flows) {
      flows_of_[flow.from].push_back(flow);
      flows_of_[flow.to].push_back(flow);
    }
  }

  double lift(const Seating& seating, Task one, Task other) { return add_both(seating, one, other, -1); }
  double put(const Seating& seating, Task one, Task other) { return add_both(seating, one, other, 1); }
  void settle(bool keep) {
    for (; !keep && !before_.empty(); before_.pop_back()) {
      bytes_[before_.back().first] = before_.back().second;
    }
    before_.clear();
  }

  double total(const Seating& /*seating*/) {
    double busiest = 0;
    for (ArcIndex arc = 0; arc < bytes_.size(); ++arc) {
      busiest = std::max(busiest, time(arc));
    }
    steps_ += bytes_.size() / 8;
    return busiest;
  }
  [[nodiscard]] std::uint64_t steps() const { return steps_ + machine_.steps(); }

 private:
  [[nodiscard]] double time(ArcIndex arc) const { return bytes_[arc] / machine_.network().arc(arc).capacity; }
  [[nodiscard]] double strain(ArcIndex arc) const {
    const double square = time(arc) * time(arc);
    return square * square;
  }

  double add_both(const Seating& seating, Task one, Task other, double sign) {
    ++steps_;
    const double change = add(seating, one, absent, sign);
    return other == absent ? change : change + add(seating, other, one, sign);
  }

  double add(const Seating& seating, Task task, Task except, double sign) {
    double change = 0;
    for (const Flow& flow : flows_of_[task]) {
      if (flow.from == except || flow.to == except) {
        continue;
      }
      for (const ArcIndex arc : machine_.route(seating[flow.from], seating[flow.to])) {
        const double old = strain(arc);
        before_.emplace_back(arc, bytes_[arc]);
        bytes_[arc] += sign * flow.bytes;
        change += strain(arc) - old;
      }
    }
    return change;
  }

  Machine& machine_;
  std::vector<std::vector<Flow>> flows_of_;
  std::vector<double> bytes_;
  std::vector<std::pair<ArcIndex, double>> before_;
  std::uint64_t steps_ = 0;
};

/// A Measure lifts the traffic of two tasks and puts it back, each time saying by how much that changes it.
template <typename Measure>
class SwapSearch {
 public:
  SwapSearch(Measure& measure, const Machine& machine, const TaskGraph& graph, Seating start, Random& random)
      : measure_(measure),
        network_(machine.network()),
        order_(machine.order()),
        graph_(graph),
        random_(random),
        seating_(std::move(start)),
        task_on_(machine.size(), absent) {
    for (Task task = 0; task < graph.size(); ++task) {
      task_on_[seating_[task]] = task;
    }
  }

  Seating run(std::uint64_t steps) && {
    best_ = seating_;
    least_ = measure_.total(seating_);
    if (graph_.size() > Machine::small) {
      // A large job has too few steps to cool down again.
      cool(0, steps);
    } else {
      // Gently first, which keeps the shape of the start, and then afresh.
      const double loss = typical_loss();
      cool(loss / 2, steps / 2);
      cool(2 * loss, steps / 2);
    }
    return std::move(best_);
  }

 private:
  void cool(double heat, std::uint64_t steps) {
    const std::uint64_t start = measure_.steps();
    const auto spent = [&] { return measure_.steps() - start; };
    while (spent() < steps) {
      allow_interruption();
      for (std::size_t swaps = 0; swaps < 2 * std::size_t{graph_.size()} && spent() < steps; ++swaps) {
        const double left = 1 - static_cast<double>(spent()) / static_cast<double>(steps);
        try_swap(heat * left * left);
      }
      if (const double total = measure_.total(seating_); total < least_) {
        least_ = total;
        best_ = seating_;
      }
    }
  }

  double typical_loss() {
    constexpr int samples = 64;
    std::vector<double> losses{0};
    for (int sample = 0; sample < samples; ++sample) {
      if (const double change = try_swap(-infinity); change > 0) {
        losses.push_back(change);
      }
    }
    std::sort(losses.begin(), losses.end());
    return losses[losses.size() / 2];
  }

  /// Mostly a device close to one of the task's peers.
  Rank destination(Task task) {
    constexpr std::uint32_t reach = 7;
    const auto edges = graph_.edges(task);
    if (edges.empty() || random_.below(4) == 0) {
      return static_cast<Rank>(random_.below(order_.size()));
    }
    const Rank peer = seating_[edges[random_.below(edges.size())].to];
    const auto arcs = network_.out(network_.ranks()[peer]);
    if (const Rank wired = network_.rank_of(network_.arc(arcs[random_.below(arcs.size())]).to); wired != absent) {
      return wired;
    }
    const std::uint32_t place = order_.place_of(peer);
    return order_.at(
        static_cast<std::uint32_t>((place + order_.size() - reach + random_.below(2 * reach + 1)) % order_.size()));
  }

  void move(Task task, Rank device) {
    const Rank old = seating_[task];
    std::swap(task_on_[old], task_on_[device]);
    if (task_on_[old] != absent) {
      seating_[task_on_[old]] = old;
    }
    seating_[task] = device;
  }

  double try_swap(double threshold) {
    const auto task = static_cast<Task>(random_.below(graph_.size()));
    const Rank old = seating_[task];
    const Rank device = destination(task);
    const Task other = device == old ? absent : task_on_[device];
    double change = measure_.lift(seating_, task, other);
    move(task, device);
    change += measure_.put(seating_, task, other);
    measure_.settle(change <= threshold);
    if (change > threshold) {
      move(task, old);
    }
    return change;
  }

  Measure& measure_;
  const Network& network_;
  const WidthOrder& order_;
  const TaskGraph& graph_;
  Random& random_;
  Seating seating_;
  std::vector<Task> task_on_;
  Seating best_;
  double least_ = 0;
};

}  // namespace

Seating shorten(Machine& machine, const TaskGraph& graph, Seating start, std::uint64_t steps, Random& random) {
  Distances distances(machine, graph);
  return SwapSearch(distances, machine, graph, std::move(start), random).run(steps);
}

Seating relieve(Machine& machine, const TaskGraph& graph, std::span<const Flow> flows, Seating start,
                std::uint64_t steps, Random& random) {
  Loads loads(machine, flows, start);
  return SwapSearch(loads, machine, graph, std::move(start), random).run(steps);
}

}  // namespace topoplan::planner::placement
