#include "base/json_writer.hpp"
#include "model/fields.hpp"
#include "read/formats/topology_json.hpp"

namespace topoplan::read {
namespace {

/// Leaves out what has its default value, unless a reader needs it.
template <typename Record>
void write_briefly(JsonWriter& json, const Topology& topology, const Record& record) {
  static const Record usual{};
  json.object([&] {
    list_fields(Of<Record>(), [&](std::string_view key, const auto& get) {
      const auto& value = field_value(get, record, topology);
      if constexpr (std::is_member_pointer_v<std::decay_t<decltype(get)>>) {
        if (value == usual.*get && key != "kind" && key != "arch") {
          return;
        }
      }
      if constexpr (std::same_as<decltype(value), const std::optional<Processor>&>) {
        json.member(key, [&] { write_briefly(json, topology, value.value_or(Processor())); });
      } else {
        json.member(key, value);
      }
    });
  });
}

}  // namespace

void write_topology_json(const Topology& topology, std::ostream& out) {
  write_json(out, [&](JsonWriter& json) {
    const auto write_record = [&](const auto& record) { write_briefly(json, topology, record); };
    json.object([&] {
      json.members({{"format", "topoplan-topology"}, {"version", 1}});
      if (!topology.warnings().empty()) {
        json.new_line();
        json.member("warnings", json.rows(topology.warnings(), [&](const std::string& text) { json.value(text); }));
      }
      json.new_line();
      json.member("nodes", json.rows(topology.nodes(), write_record));
      json.new_line();
      json.member("links", json.rows(topology.links(), write_record));
    });
  });
}

}  // namespace topoplan::read
