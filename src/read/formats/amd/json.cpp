// The JSON of `rocm-smi --showtopo --json` and `amd-smi topology --json`.
#include <fmt/format.h>

#include <array>

#include "base/json_reader.hpp"
#include "base/letters.hpp"
#include "base/lines.hpp"
#include "base/numbers.hpp"
#include "base/words.hpp"
#include "read/formats/amd/report.hpp"

namespace topoplan::read::amd {
namespace {

struct Key {
  std::string_view name;
  Table table;
};

constexpr std::string_view rocm_pair = " between DRM devices ";
constexpr auto rocm_keys = std::to_array<Key>(
    {{"(Topology) Weight", Table::weight}, {"(Topology) Hops", Table::hops}, {"(Topology) Link type", Table::type}});
constexpr auto link_keys = std::to_array<Key>({{"weight", Table::weight},
                                               {"num_hops", Table::hops},
                                               {"link_type", Table::type},
                                               {"link_status", Table::access},
                                               {"bandwidth", Table::bandwidth}});

std::string text_of(const JsonValue& value) {
  return value.is_number() ? fmt::format("{}", value.number()) : value.string();
}

/// The tools print warnings above their JSON. Those lines are blanked, so that the others keep their numbers.
std::string without_warnings(std::string_view text) {
  std::string json;
  bool started = false;
  for (Lines lines(text); lines.next() && !(started && lines.text().starts_with("```"));) {
    const std::string_view line = lines.text();
    started = started || line.starts_with('{') || (line.starts_with('[') && (line.size() == 1 || !is_letter(line[1])));
    json.append(started ? line : "").append("\n");
  }
  return json;
}

/// "(Topology) Weight between DRM devices 0 and 1": "15"
void read_rocm_pair(const JsonValue& member, Report& report) {
  const std::string_view key = member.key();
  for (const auto& [name, table] : rocm_keys) {
    if (const std::string start = fmt::format("{}{}", name, rocm_pair); begins_with(key, start)) {
      const std::vector<std::string_view> pair = words::split(key.substr(start.size()), ' ');
      const auto from = small_number(pair.front());
      const auto to = small_number(pair.back());
      if (pair.size() != 3 || !from || !to) {
        member.fail("the key must end in the numbers of two GPUs, as in \"0 and 1\"");
      }
      report.add_cell(table, *from, *to, text_of(member), member.line());
    }
  }
}

void read_rocm(const JsonValue& root, Report& report) {
  for (const JsonValue& part : root.members()) {
    const auto gpu = begins_with(part.key(), "card") ? small_number(part.key().substr(4)) : std::nullopt;
    if (!gpu && !same_word(part.key(), "system")) {
      continue;
    }
    for (const JsonValue& member : part.members()) {
      if (!gpu) {
        read_rocm_pair(member, report);
      } else if (same_word(member.key(), "(Topology) Numa Node")) {
        report.add_numa_node(*gpu, text_of(member), member.line());
      }
    }
  }
}

void read_amd_smi(const JsonValue& root, Report& report) {
  const auto number_of = [](const JsonValue& entry) { return static_cast<int>(entry.at("gpu").whole(1'000'000)); };
  for (const JsonValue& gpu : root.elements()) {
    report.add_gpu(number_of(gpu), gpu.line());
    report.bus_ids[number_of(gpu)] = words::lower(gpu.at("bdf").string());
    for (const JsonValue& link : gpu.at("links").elements()) {
      for (const auto& [name, table] : link_keys) {
        if (const JsonValue* value = link.find(name)) {
          report.add_cell(table, number_of(gpu), number_of(link), text_of(*value), value->line());
        }
      }
    }
  }
}

bool is_rocm(std::string_view text) { return mentions(text, rocm_pair) || mentions(text, "\"(Topology) Numa Node\""); }

}  // namespace

bool shows_json(std::string_view text) {
  const auto has = [&](std::string_view key) { return text.find(key) != std::string_view::npos; };
  return is_rocm(text) || (has("\"gpu\"") && has("\"bdf\"") && has("\"links\""));
}

Report read_json_report(std::string_view text) {
  const JsonValue root = parse_json(without_warnings(text));
  if (text.find("\"link_metrics\"") != std::string_view::npos) {
    root.fail("this is `amd-smi xgmi`, which does not show the wiring; give the output of `amd-smi topology`");
  }
  Report report;
  (is_rocm(text) ? read_rocm : read_amd_smi)(root, report);
  if (report.gpus.empty()) {
    root.fail("the JSON lists no GPU");
  }
  return report;
}

}  // namespace topoplan::read::amd
