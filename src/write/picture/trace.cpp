#include <fmt/format.h>

#include <cmath>
#include <iterator>
#include <map>

#include "base/json_reader.hpp"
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

std::string microseconds(std::int64_t count) { return fmt::format("{}.{:03}", count / 1000, count % 1000); }

/// A sending node is a process, and each of its links a thread.
class TraceWriter {
 public:
  TraceWriter(const Topology& topology, const Schedule& schedule) : nodes_(topology.nodes()), schedule_(schedule) {
    for (const auto& route : schedule.routes) {
      ends_.push_back(route.empty() ? "" : id(route.front()) + " → " + id(route.back()));
    }
  }

  void add(const planner::scheduling::Transmission& sent) {
    const Step& step = schedule_.steps[sent.step];
    const std::int64_t start = nanoseconds(sent.start);
    event(R"({{"ph":"X","pid":{},"tid":{},"ts":{},"dur":{},"name":{},"args":{{"step":{},"offset":{},"bytes":{}}}}})",
          sent.from + 1, track(sent.from, sent.to), microseconds(start), microseconds(nanoseconds(sent.end) - start),
          json_string((step.operation == Operation::reduce ? "reduce " : "copy ") + ends_[step.route]), sent.step,
          step.offset, step.bytes);
  }

  std::string finish() && {
    std::optional<NodeIndex> named;
    for (const auto& [link, thread] : tracks_) {
      const auto [from, to] = link;
      if (named != from) {
        named = from;
        event(R"({{"ph":"M","pid":{},"name":"process_name","args":{{"name":{}}}}})", from + 1, json_string(id(from)));
      }
      event(R"({{"ph":"M","pid":{},"tid":{},"name":"thread_name","args":{{"name":{}}}}})", from + 1, thread,
            json_string(id(from) + " → " + id(to)));
    }
    text_ += "\n]}\n";
    return std::move(text_);
  }

 private:
  [[nodiscard]] std::string id(NodeIndex node) const { return printable(nodes_.at(node).id); }

  /// Perfetto takes threads and processes from one range of numbers.
  std::size_t track(NodeIndex from, NodeIndex to) {
    return tracks_.try_emplace({from, to}, nodes_.size() + 1 + tracks_.size()).first->second;
  }

  template <typename... Values>
  void event(fmt::format_string<Values...> pattern, Values&&... values) {
    text_ += text_.back() == '[' ? "\n" : ",\n";
    fmt::format_to(std::back_inserter(text_), pattern, std::forward<Values>(values)...);
  }

  const std::vector<Node>& nodes_;
  const Schedule& schedule_;
  std::vector<std::string> ends_;
  std::map<std::pair<NodeIndex, NodeIndex>, std::size_t> tracks_;
  std::string text_ = R"({"displayTimeUnit":"ns","traceEvents":[)";
};

}  // namespace

std::string to_trace(const Topology& topology, const Schedule& schedule, Duration message_cost) {
  require_traceable(topology, schedule, message_cost);
  TraceWriter writer(topology, schedule);
  planner::scheduling::simulate(topology, schedule, message_cost,
                                [&](const planner::scheduling::Transmission& sent) { writer.add(sent); });
  return std::move(writer).finish();
}

}  // namespace topoplan
