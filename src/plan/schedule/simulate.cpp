#include "plan/schedule/simulate.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/interruption.hpp"
#include "model/graph/network.hpp"
#include "plan/schedule/dependencies.hpp"
#include "plan/schedule/event_queue.hpp"

namespace topoplan::planner::scheduling {
namespace {

/// A step on its way. It carries all that its hops need, so that they never look into the long arrays of steps.
struct Message {
  std::uint32_t order = 0;  ///< The step's number.
  std::uint32_t hop = 0;    ///< The next one, as a place in the list of all routes' hops.
  double bytes = 0;
};

/// One direction between two nodes, with their parallel links added up.
struct Wire {
  double bandwidth = 0;
  double latency = 0;
  double busy_until = 0;
  OrderedQueue<Message> waiting;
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
        message_cost_(message_cost.seconds()) {
    lay_wires(topology, schedule);
  }

  double run() {
    for (std::uint32_t step = 0; step < steps_.size(); ++step) {
      if (pending_[step] == 0) {
        offer(message_of(step));
      }
    }
    while (!events_.empty()) {
      const Event event = events_.pop();
      if (event.order >= wire_free) {
        send_next(event.order - wire_free);
      } else if (hops_[event.hop] != absent) {
        offer({event.order, event.hop, event.bytes});
      } else {
        finish(event.order);
      }
    }
    return events_.now();
  }

 private:
  /// A message arrives, or a wire falls free.
  struct Event {
    double time = 0;
    std::uint32_t order = 0;  ///< The message's, or `wire_free` plus the wire's number.
    std::uint32_t hop = 0;
    double bytes = 0;
  };
  // At equal times arrivals come first, so that a freed wire chooses among them all.
  static constexpr std::uint32_t wire_free = 1U << 31U;

  void lay_wires(const Topology& topology, const Schedule& schedule) {
    const auto key = [](std::uint64_t from, std::uint64_t to) { return from << 32U | to; };
    std::unordered_map<std::uint64_t, std::uint32_t> wire_of;
    for (const auto& route : schedule.routes) {
      first_hop_.push_back(static_cast<std::uint32_t>(hops_.size()));
      for (std::size_t hop = 1; hop < route.size(); ++hop) {
        hops_.push_back(wire_of.try_emplace(key(route[hop - 1], route[hop]), wire_of.size()).first->second);
      }
      hops_.push_back(absent);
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

  [[nodiscard]] Message message_of(std::uint32_t step) const {
    return {step, first_hop_[steps_[step].route], static_cast<double>(steps_[step].bytes)};
  }

  void offer(const Message& message) {
    const std::uint32_t index = hops_[message.hop];
    Wire& wire = wires_[index];
    if (wire.waiting.empty()) {
      if (wire.busy_until <= events_.now()) {
        send(wire, message);
        return;
      }
      events_.push({wire.busy_until, wire_free + index});
    }
    wire.waiting.push(message);
  }

  void send_next(std::uint32_t index) {
    Wire& wire = wires_[index];
    send(wire, wire.waiting.pop());
    if (!wire.waiting.empty()) {
      events_.push({wire.busy_until, wire_free + index});
    }
  }

  void send(Wire& wire, const Message& message) {
    wire.busy_until = events_.now() + message_cost_ + message.bytes / wire.bandwidth;
    __builtin_prefetch(&hops_[message.hop + 1]);  // A message that has waited has left the cache.
    events_.push({wire.busy_until + wire.latency, message.order, message.hop + 1, message.bytes});
    if (observe_) {
      const std::uint32_t number = steps_[message.order].route;
      const NodeIndex* ends = &routes_[number][message.hop - first_hop_[number]];
      observe_({message.order, ends[0], ends[1], Duration(events_.now()), Duration(wire.busy_until)});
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
          const Message message = message_of(follower);
          events_.push({events_.now(), message.order, message.hop, message.bytes});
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
  std::vector<std::uint32_t> hops_;       // The wires of each route in turn, each route's ended by `absent`.
  std::vector<std::uint32_t> first_hop_;  // By route.
  std::vector<Wire> wires_;
  std::vector<Dependencies::Event> done_;
  EventQueue<Event> events_;
  double message_cost_;
};

}  // namespace

Duration simulate(const Topology& topology, const Schedule& schedule, Duration message_cost,
                  const TransmissionObserver& observe) {
  return Duration(Simulation(topology, schedule, message_cost, observe).run());
}

}  // namespace topoplan::planner::scheduling
