#include "schedule/simulate.hpp"

#include <algorithm>
#include <functional>
#include <queue>
#include <tuple>
#include <unordered_map>

#include "graph/network.hpp"
#include "schedule/dependencies.hpp"
#include "topology/interruption.hpp"

namespace topoplan {
namespace {

template <typename T>
using MinQueue = std::priority_queue<T, std::vector<T>, std::greater<>>;

/// One direction between two nodes, with their parallel links added up.
struct Wire {
  double bandwidth = 0;
  double latency = 0;
  double busy_until = 0;
  MinQueue<std::uint32_t> waiting;
};

class Simulation {
 public:
  Simulation(const Topology& topology, const Schedule& schedule, Duration message_cost,
             const TransmissionObserver& observe)
      : steps_(schedule.steps),
        routes_(schedule.routes),
        observe_(observe),
        dependencies_(schedule),
        pending_(dependencies_.wait_counts()),
        hops_done_(steps_.size()),
        message_cost_(message_cost.seconds()) {
    lay_wires(topology, schedule);
  }

  double run() {
    for (std::uint32_t step = 0; step < steps_.size(); ++step) {
      if (pending_[step] == 0) {
        offer(step);
      }
    }
    while (!events_.empty()) {
      const auto [time, kind, subject] = events_.top();
      events_.pop();
      now_ = time;
      if (kind == Kind::wire_free) {
        send_next(subject);
      } else if (hops_done_[subject] < hops_[steps_[subject].route].size()) {
        offer(subject);
      } else {
        finish(subject);
      }
    }
    return now_;
  }

 private:
  // At equal times arrivals come first, so that a freed wire chooses among them all.
  enum class Kind : std::uint8_t { step_arrives, wire_free };
  struct Event {
    double time;
    Kind kind;
    std::uint32_t subject;
    bool operator>(const Event& other) const {
      return time != other.time ? time > other.time : std::tie(kind, subject) > std::tie(other.kind, other.subject);
    }
  };

  void lay_wires(const Topology& topology, const Schedule& schedule) {
    const auto key = [](std::uint64_t from, std::uint64_t to) { return from << 32U | to; };
    std::unordered_map<std::uint64_t, std::uint32_t> wire_of;
    for (const auto& route : schedule.routes) {
      auto& hops = hops_.emplace_back();
      for (std::size_t hop = 1; hop < route.size(); ++hop) {
        hops.push_back(wire_of.try_emplace(key(route[hop - 1], route[hop]), wire_of.size()).first->second);
      }
    }
    wires_.resize(wire_of.size());
    const auto add = [&](const Link& link, NodeIndex from, NodeIndex to) {
      const auto found = wire_of.find(key(from, to));
      if (found == wire_of.end()) {
        return;
      }
      if (!link.bandwidth) {
        throw Error(unknown_bandwidth(topology, link));
      }
      Wire& wire = wires_[found->second];
      wire.bandwidth += link.bandwidth->bytes_per_second();
      wire.latency = std::max(wire.latency, link.latency.value_or(Duration()).seconds());
    };
    for (const Link& link : topology.links()) {
      if (link.status == LinkStatus::active) {
        add(link, link.from, link.to);
        if (!link.directed) {
          add(link, link.to, link.from);
        }
      }
    }
  }

  void offer(std::uint32_t step) {
    const std::uint32_t index = hops_[steps_[step].route][hops_done_[step]];
    Wire& wire = wires_[index];
    if (wire.waiting.empty()) {
      if (wire.busy_until <= now_) {
        send(wire, step);
        return;
      }
      events_.push({wire.busy_until, Kind::wire_free, index});
    }
    wire.waiting.push(step);
  }

  void send_next(std::uint32_t index) {
    Wire& wire = wires_[index];
    send(wire, wire.waiting.top());
    wire.waiting.pop();
    if (!wire.waiting.empty()) {
      events_.push({wire.busy_until, Kind::wire_free, index});
    }
  }

  void send(Wire& wire, std::uint32_t step) {
    const std::uint32_t hop = hops_done_[step]++;
    wire.busy_until = now_ + message_cost_ + static_cast<double>(steps_[step].bytes) / wire.bandwidth;
    events_.push({wire.busy_until + wire.latency, Kind::step_arrives, step});
    if (observe_) {
      const auto& route = routes_[steps_[step].route];
      observe_({step, route[hop], route[hop + 1], Duration(now_), Duration(wire.busy_until)});
    }
  }

  void finish(std::uint32_t step) {
    allow_interruption();
    done_.push_back(step);
    while (!done_.empty()) {
      const auto followers = dependencies_.followers(done_.back());
      done_.pop_back();
      for (const auto follower : followers) {
        if (--pending_[follower] > 0) {
          continue;
        }
        if (follower < steps_.size()) {
          // Through the queue, since another step that ends now may free an earlier one for the same wire.
          events_.push({now_, Kind::step_arrives, follower});
        } else {
          done_.push_back(follower);
        }
      }
    }
  }

  const std::vector<Step>& steps_;
  const std::vector<std::vector<NodeIndex>>& routes_;
  const TransmissionObserver& observe_;
  Dependencies dependencies_;
  std::vector<std::uint32_t> pending_;
  std::vector<std::uint32_t> hops_done_;
  std::vector<std::vector<std::uint32_t>> hops_;  // The wires of each route.
  std::vector<Wire> wires_;
  std::vector<Dependencies::Event> done_;
  MinQueue<Event> events_;
  double message_cost_;
  double now_ = 0;
};

}  // namespace

Duration simulate(const Topology& topology, const Schedule& schedule, Duration message_cost,
                  const TransmissionObserver& observe) {
  return Duration(Simulation(topology, schedule, message_cost, observe).run());
}

}  // namespace topoplan
