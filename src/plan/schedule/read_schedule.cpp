#include <fmt/format.h>

#include <limits>
#include <unordered_map>

#include "base/files.hpp"
#include "base/json_reader.hpp"
#include "base/messages.hpp"
#include "plan/schedule/contract.hpp"
#include "plan/schedule/verify_input.hpp"
#include "topoplan/schedule.hpp"

namespace topoplan {

using namespace planner::scheduling;

namespace {

/// A well-formed step that no Step can hold.
struct WrongStep {
  std::size_t number = 0;
  std::size_t line = 0;
  std::string fault;
};

struct ScheduleFile {
  Schedule schedule;  ///< Its steps stop short of the wrong one.
  std::optional<WrongStep> wrong_step;
};

/// None if the number is negative, a fraction or too large to be exact.
std::optional<std::uint64_t> byte_count(const JsonValue& number) {
  try {
    return number.whole();
  } catch (const Error&) {
    return std::nullopt;
  }
}

class ScheduleReader {
 public:
  explicit ScheduleReader(const Topology& topology) : topology_(topology) {}

  ScheduleFile read(InputFile& input) && {
    const JsonValue root = read_json([&] { return input.take_lines(); }, {.name = "topoplan-schedule", .version = 2},
                                     {{"steps", [this](const JsonValue& step) { take(step); }},
                                      {"uneven_blocks", [this](const JsonValue& block) { take_block(block); }}});
    static_cast<void>(root.at("steps"));
    Schedule& schedule = file_.schedule;
    schedule.collective = collective_in(root.at("collective"));
    if (const JsonValue* place = root.find("root")) {
      schedule.root = place->whole();
    }
    for (const JsonValue& rank : root.at("ranks").elements()) {
      const auto node = topology_.find(rank.string());
      if (!node) {
        rank.fail(fmt::format("the rank '{}' is not a node of this topology", excerpt(rank.string())));
      }
      schedule.ranks.push_back(*node);
    }
    schedule.size = size_of(root);
    return std::move(file_);
  }

 private:
  static Collective collective_in(const JsonValue& name) {
    const std::string shown = excerpt(name.string());
    try {
      return parse_collective(shown);
    } catch (const Error& error) {
      name.fail(error.what());
    }
  }

  static Bytes size_in(const JsonValue& quantity) {
    if (!quantity.is_string()) {
      return Bytes(quantity.whole(Schedule::max_size.count()));
    }
    Bytes size;
    try {
      size = parse_bytes(quantity.string());
    } catch (const Error& error) {
      quantity.fail(excerpt(error.what(), 200));
    }
    if (size > Schedule::max_size) {
      quantity.must_be("at most " + to_string(Schedule::max_size));
    }
    return size;
  }

  [[nodiscard]] Bytes size_of(const JsonValue& root) const {
    const JsonValue* blocks = root.find("uneven_blocks");
    if (blocks == nullptr) {
      return size_in(root.at("bytes"));
    }
    if (root.at("version").whole() < 2) {
      blocks->fail(R"("uneven_blocks" needs "version": 2, since a reader of version 1 would pass over it)");
    }
    if (file_.schedule.collective != Collective::alltoall || root.find("bytes") != nullptr) {
      blocks->fail(R"("uneven_blocks" is only for an alltoall, where it takes the place of "bytes")");
    }
    try {
      return uneven_size(file_.schedule.blocks, file_.schedule.ranks.size());
    } catch (const Error& error) {
      blocks->fail(error.what());
    }
  }

  void take_block(const JsonValue& entry) {
    const std::vector<JsonValue>& numbers = entry.elements();
    if (numbers.size() != 3) {
      entry.fail("a block must be three numbers: the sender's rank, the receiver's rank and the bytes");
    }
    const auto rank = [](const JsonValue& number) {
      return static_cast<std::uint32_t>(number.whole(std::numeric_limits<std::uint32_t>::max()));
    };
    file_.schedule.blocks.push_back({rank(numbers[0]), rank(numbers[1]), size_in(numbers[2])});
  }

  void take(const JsonValue& entry) {
    if (++steps_seen_ > Schedule::max_steps) {
      entry.fail(fmt::format("a schedule can have at most {} steps", Schedule::max_steps));
    }
    check_form(entry);
    if (file_.wrong_step) {
      return;
    }
    if (std::string fault = add(entry); !fault.empty()) {
      file_.wrong_step = {file_.schedule.steps.size(), entry.line(), std::move(fault)};
    }
  }

  /// Throws Error on a missing member or one of the wrong type.
  static void check_form(const JsonValue& entry) {
    static_cast<void>(entry.at("op").string());
    static_cast<void>(entry.at("offset").number());
    static_cast<void>(entry.at("bytes").number());
    for (const JsonValue& id : entry.at("route").elements()) {
      static_cast<void>(id.string());
    }
    if (const JsonValue* joins = entry.find("with_previous")) {
      static_cast<void>(joins->boolean());
    }
  }

  /// Returns why the step could not be added; empty if it was.
  std::string add(const JsonValue& entry) {
    const std::string_view operation = entry.at("op").string();
    if (operation != "copy" && operation != "reduce") {
      return fmt::format("its operation is '{}', which is neither copy nor reduce", excerpt(operation));
    }
    const auto offset = byte_count(entry.at("offset"));
    const auto bytes = byte_count(entry.at("bytes"));
    if (!offset || !bytes) {
      return fmt::format("its {} bytes at offset {} are no range of whole bytes in the data",
                         entry.at("bytes").number(), entry.at("offset").number());
    }
    const std::vector<JsonValue>& ids = entry.at("route").elements();
    route_.clear();
    for (const JsonValue& id : ids) {
      const auto node = topology_.find(id.string());
      if (!node) {
        return fmt::format("its route has '{}', which is not a node of this topology", excerpt(id.string()));
      }
      route_.push_back(*node);
    }
    const JsonValue* joins = entry.find("with_previous");
    file_.schedule.steps.push_back({.offset = *offset,
                                    .bytes = *bytes,
                                    .route = number_of_route(),
                                    .operation = operation == "copy" ? Operation::copy : Operation::reduce,
                                    .with_previous = joins != nullptr && joins->boolean()});
    return {};
  }

  std::uint32_t number_of_route() {
    auto& routes = file_.schedule.routes;
    const auto [known, is_new] = route_numbers_.try_emplace(route_, static_cast<std::uint32_t>(routes.size()));
    if (is_new) {
      routes.emplace_back(route_.begin(), route_.end());
    }
    return known->second;
  }

  const Topology& topology_;
  ScheduleFile file_;
  std::size_t steps_seen_ = 0;
  std::u32string route_;  ///< Node indices, as a string because a string has a hash.
  std::unordered_map<std::u32string, std::uint32_t> route_numbers_;
};

ScheduleFile read_schedule(const Topology& topology, InputFile input) {
  try {
    return ScheduleReader(topology).read(input);
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", input.name(), error.what()));
  }
}

}  // namespace

Schedule load_schedule(const Topology& topology, const std::filesystem::path& file) {
  auto [schedule, wrong] = read_schedule(topology, InputFile(file.native()));
  if (wrong) {
    throw Error(
        fmt::format("{}: line {}: step {}: {}", input_name(file.native()), wrong->line, wrong->number, wrong->fault));
  }
  return std::move(schedule);
}

Verdict verify_file(const Topology& topology, const std::filesystem::path& file, Duration message_cost) {
  return verify_input(topology, InputFile(file.native()), message_cost).verdict;
}

VerifiedInput planner::scheduling::verify_input(const Topology& topology, InputFile input, Duration message_cost) {
  auto [schedule, wrong] = read_schedule(topology, std::move(input));
  if (wrong) {
    // An empty step is never legal. If this one is the first fault, the steps before the wrong one are all right.
    schedule.steps.emplace_back();
  }
  Verdict verdict = verify(topology, schedule, message_cost);
  if (wrong && verdict.step == wrong->number) {
    verdict.fault = wrong->fault;
  }
  return {std::move(verdict), std::move(schedule)};
}

}  // namespace topoplan
