#include <fmt/format.h>

#include <ostream>

#include "base/files.hpp"
#include "base/json_reader.hpp"
#include "topoplan/schedule.hpp"

namespace topoplan {
namespace {

constexpr std::size_t block_bytes = std::size_t{1} << 16U;

std::string id_list(const Topology& topology, const std::vector<NodeIndex>& nodes) {
  std::string list;
  for (const NodeIndex node : nodes) {
    if (node >= topology.nodes().size()) {
      throw Error(fmt::format("the schedule uses node {}, but there are {} nodes", node, topology.nodes().size()));
    }
    list += list.empty() ? "" : ", ";
    list += json_string(topology.nodes()[node].id);
  }
  return list;
}

/// A schedule file in small parts, one step a line.
class ScheduleText {
 public:
  ScheduleText(const Topology& topology, const Schedule& schedule)
      : steps_(schedule.steps),
        head_(fmt::format(R"({{"format": "topoplan-schedule", "version": 1, "collective": "{}", "bytes": {}, "root": {},
 "ranks": [{}],
 "steps": [)",
                          to_string(schedule.collective), schedule.size.count(), schedule.root,
                          id_list(topology, schedule.ranks))) {
    routes_.reserve(schedule.routes.size());
    for (const auto& route : schedule.routes) {
      routes_.push_back(id_list(topology, route));
    }
  }

  template <typename Put>
  void spell(const Put& put) const {
    const auto put_number = [&](std::uint64_t number) {
      const fmt::format_int digits(number);
      put({digits.data(), digits.size()});
    };
    put(head_);
    std::string_view separator = "\n  ";
    for (const Step& step : steps_) {
      if (step.route >= routes_.size()) {
        throw Error(fmt::format("a step takes route {}, but there are {} routes", step.route, routes_.size()));
      }
      put(separator);
      put(step.operation == Operation::copy ? R"({"op": "copy", "offset": )" : R"({"op": "reduce", "offset": )");
      put_number(step.offset);
      put(R"(, "bytes": )");
      put_number(step.bytes);
      put(R"(, "route": [)");
      put(routes_[step.route]);
      put(step.with_previous ? R"(], "with_previous": true})" : "]}");
      separator = ",\n  ";
    }
    put("\n ]}\n");
  }

 private:
  const std::vector<Step>& steps_;
  std::string head_;
  std::vector<std::string> routes_;
};

}  // namespace

void save_schedule(const Topology& topology, const Schedule& schedule, const std::filesystem::path& file) {
  const ScheduleText text(topology, schedule);
  std::size_t size = 0;
  text.spell([&](std::string_view part) { size += part.size(); });
  // Nothing is written that could not be read back.
  if (schedule.steps.size() > Schedule::max_steps || size > max_file_bytes) {
    throw Error(fmt::format("the schedule is too large to write: {} steps in {}, where the limits are {} steps and {}",
                            schedule.steps.size(), to_string(Bytes(size)), Schedule::max_steps,
                            to_string(Bytes(max_file_bytes))));
  }
  write_file(file.native(), [&](std::ostream& out) {
    std::string block;
    text.spell([&](std::string_view part) {
      block += part;
      if (block.size() >= block_bytes) {
        out << block;
        block.clear();
      }
    });
    out << block;
  });
}

}  // namespace topoplan
