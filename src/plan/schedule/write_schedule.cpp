#include <fmt/format.h>

#include <bit>

#include "base/files.hpp"
#include "base/json_writer.hpp"
#include "model/fields.hpp"
#include "topoplan/schedule.hpp"

namespace topoplan {
namespace {

std::string id_array(const Topology& topology, const std::vector<NodeIndex>& nodes) {
  for (const NodeIndex node : nodes) {
    if (node >= topology.nodes().size()) {
      throw Error(fmt::format("the schedule uses node {}, but there are {} nodes", node, topology.nodes().size()));
    }
  }
  return json_text([&](JsonWriter& json) { json.value(ids_of(topology, nodes)); });
}

std::size_t most_digits(std::uint64_t number) { return std::bit_width(number) / 3 + 1; }

/// A schedule file, one step a line.
class ScheduleText {
 public:
  ScheduleText(const Topology& topology, const Schedule& schedule)
      : schedule_(schedule), ranks_(id_array(topology, schedule.ranks)) {
    routes_.reserve(schedule.routes.size());
    for (const auto& route : schedule.routes) {
      routes_.push_back(id_array(topology, route));
    }
  }

  /// Exact if it is near max_file_bytes, and otherwise at most. Throws Error if a step has no route.
  [[nodiscard]] std::size_t size() const {
    constexpr std::size_t most_in_head = 200;
    constexpr std::size_t most_in_step = 80;  // Beside its numbers and its route.
    constexpr std::size_t most_in_block = 60;
    std::size_t bytes = most_in_head + ranks_.size() + most_in_block * schedule_.blocks.size();
    for (const Step& step : schedule_.steps) {
      if (step.route >= routes_.size()) {
        throw Error(fmt::format("a step takes route {}, but there are {} routes", step.route, routes_.size()));
      }
      bytes += most_in_step + 2 * most_digits(step.offset | step.bytes) + routes_[step.route].size();
    }
    if (bytes > max_file_bytes || schedule_.steps.size() > Schedule::max_steps) {
      bytes = 1;  // The last line's end.
      JsonWriter counter([&](std::string_view block) { bytes += block.size(); });
      write(counter);
      counter.flush();
    }
    return bytes;
  }

  void write(JsonWriter& json) const {
    json.object([&] {
      // Only uneven blocks need version 2, which older releases refuse.
      const bool even = schedule_.blocks.empty();
      json.members({{"format", "topoplan-schedule"}, {"version", even ? 1 : 2}, {"collective", schedule_.collective}});
      if (even) {
        json.members({{"bytes", schedule_.size}, {"root", schedule_.root}});
      }
      json.new_line();
      json.member("ranks", JsonText{ranks_});
      json.new_line();
      if (!even) {
        json.member("uneven_blocks", json.rows(schedule_.blocks, [&](const Traffic& block) {
          json.value(std::vector<std::uint64_t>{block.from, block.to, block.bytes.count()});
        }));
        json.new_line();
      }
      json.member("steps", json.rows(schedule_.steps, [&](const Step& step) { write_step(json, step); }));
    });
  }

 private:
  void write_step(JsonWriter& json, const Step& step) const {
    json.object([&] {
      json.member("op", step.operation == Operation::copy ? JsonText{R"("copy")"} : JsonText{R"("reduce")"});
      json.member("offset", step.offset);
      json.member("bytes", step.bytes);
      json.member("route", JsonText{routes_[step.route]});
      if (step.with_previous) {
        json.member("with_previous", true);
      }
    });
  }

  const Schedule& schedule_;
  std::string ranks_;
  std::vector<std::string> routes_;
};

}  // namespace

void save_schedule(const Topology& topology, const Schedule& schedule, const std::filesystem::path& file) {
  const ScheduleText text(topology, schedule);
  // Nothing is written that could not be read back.
  if (const std::size_t size = text.size(); schedule.steps.size() > Schedule::max_steps || size > max_file_bytes) {
    throw Error(fmt::format("the schedule is too large to write: {} steps in {}, where the limits are {} steps and {}",
                            schedule.steps.size(), to_string(Bytes(size)), Schedule::max_steps,
                            to_string(Bytes(max_file_bytes))));
  }
  write_file(file.native(), [&](std::ostream& out) { write_json(out, [&](JsonWriter& json) { text.write(json); }); });
}

}  // namespace topoplan
