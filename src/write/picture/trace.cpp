#include <fmt/format.h>

#include <cmath>
#include <map>

#include "base/json_writer.hpp"
#include "plan/schedule/simulate.hpp"
#include "topoplan/picture.hpp"
#include "write/picture/markup.hpp"

namespace topoplan {

using namespace write::picture;

namespace {

constexpr std::uint64_t max_trace_hops = 2'000'000;
constexpr double max_trace_seconds = 1e6;  // Beyond it, a double no longer holds every nanosecond of a timestamp.

void require_traceable(const Topology& topology, const Schedule& schedule, Duration message_cost) {
  std::uint64_t hops = 0;
  for (const Step& step : schedule.steps) {
    hops += step.route < schedule.routes.size() ? std::max<std::size_t>(schedule.routes[step.route].size(), 1) - 1 : 0;
  }
  if (hops > max_trace_hops) {
    throw Error(
        fmt::format("a trace holds at most {} hops, and this schedule makes {}; try a smaller size or fewer ranks",
                    max_trace_hops, hops));
  }
  const Verdict verdict = verify(topology, schedule, message_cost);
  if (!verdict.valid) {
    throw Error("a schedule that is not valid has no trace: " + verdict.fault);
  }
  if (verdict.time.seconds() > max_trace_seconds) {
    throw Error(fmt::format("a trace spans at most {} s, and this schedule takes {}", max_trace_seconds,
                            to_string(verdict.time)));
  }
}

/// Viewers keep whole nanoseconds. Rounding both ends of a slice, and not its length, keeps neighbours apart.
std::int64_t nanoseconds(Duration time) { return std::llround(time.seconds() * 1e9); }

double microseconds(std::int64_t count) { return static_cast<double>(count) / 1000; }

/// A sending node is a process, and each of its links a thread.
class TraceWriter {
 public:
  TraceWriter(JsonWriter& json, const Topology& topology, const Schedule& schedule)
      : json_(json), nodes_(topology.nodes()), schedule_(schedule) {
    for (const auto& route : schedule.routes) {
      ends_.push_back(route.empty() ? "" : id(route.front()) + " → " + id(route.back()));
    }
  }

  void add(const planner::scheduling::Transmission& sent) {
    const Step& step = schedule_.steps[sent.step];
    const std::int64_t start = nanoseconds(sent.start);
    event({{"ph", "X"},
           {"pid", sent.from + 1},
           {"tid", track(sent.from, sent.to)},
           {"ts", microseconds(start)},
           {"dur", microseconds(nanoseconds(sent.end) - start)},
           {"name", (step.operation == Operation::reduce ? "reduce " : "copy ") + ends_[step.route]},
           {"args", JsonObject{{"step", sent.step}, {"offset", step.offset}, {"bytes", step.bytes}}}});
  }

  void name_tracks() {
    std::optional<NodeIndex> named;
    for (const auto& [link, thread] : tracks_) {
      const auto [from, to] = link;
      if (named != from) {
        named = from;
        event({{"ph", "M"}, {"pid", from + 1}, {"name", "process_name"}, {"args", JsonObject{{"name", id(from)}}}});
      }
      event({{"ph", "M"},
             {"pid", from + 1},
             {"tid", thread},
             {"name", "thread_name"},
             {"args", JsonObject{{"name", id(from) + " → " + id(to)}}}});
    }
  }

 private:
  [[nodiscard]] std::string id(NodeIndex node) const { return printable(nodes_.at(node).id); }

  /// Perfetto takes threads and processes from one range of numbers.
  std::size_t track(NodeIndex from, NodeIndex to) {
    return tracks_.try_emplace({from, to}, nodes_.size() + 1 + tracks_.size()).first->second;
  }

  void event(JsonObject members) {
    json_.new_line();
    json_.element(members);
  }

  JsonWriter& json_;
  const std::vector<Node>& nodes_;
  const Schedule& schedule_;
  std::vector<std::string> ends_;
  std::map<std::pair<NodeIndex, NodeIndex>, std::size_t> tracks_;
};

}  // namespace

std::string to_trace(const Topology& topology, const Schedule& schedule, Duration message_cost) {
  require_traceable(topology, schedule, message_cost);
  const auto events = [&](JsonWriter& json) {
    TraceWriter writer(json, topology, schedule);
    planner::scheduling::simulate(topology, schedule, message_cost, [&](const auto& sent) { writer.add(sent); });
    writer.name_tracks();
  };
  const auto trace = [&](JsonWriter& json) {
    json.object({{"displayTimeUnit", "ns"}, {"traceEvents", [&] { json.array([&] { events(json); }); }}});
  };
  return json_text(trace, JsonSpacing::tight) + '\n';
}

}  // namespace topoplan
