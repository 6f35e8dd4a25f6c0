#include <algorithm>

#include "base/json_reader.hpp"
#include "base/lines.hpp"
#include "base/messages.hpp"
#include "base/words.hpp"
#include "read/formats/neuron_ls/listing.hpp"

namespace topoplan::read::neuron_ls {
namespace {

constexpr std::string_view device_key = "\"neuron_device\"";

int small_number(const JsonValue& value, int most) { return static_cast<int>(value.whole(most)); }

/// The tool writes it as a string, and "-1" where the kernel does not know.
std::optional<int> numa_node_in(const JsonValue* value) {
  if (value == nullptr || (value->is_number() && value->number() < 0)) {
    return std::nullopt;
  }
  const auto node = value->is_string() ? words::whole_number(value->string()) : value->whole();
  return node && *node < max_devices ? std::optional(static_cast<int>(*node)) : std::nullopt;
}

Device device_in(const JsonValue& entry) {
  Device device{.line = entry.line(),
                .number = small_number(entry.at("neuron_device"), max_devices - 1),
                .cores = small_number(entry.at("nc_count"), max_cores),
                .memory = Bytes(entry.at("memory_size").whole()),
                .numa_node = numa_node_in(entry.find("numa_node"))};
  if (const JsonValue* neighbours = entry.find("connected_to")) {
    for (const JsonValue& neighbour : neighbours->elements()) {
      device.neighbours.push_back(small_number(neighbour, max_devices - 1));
    }
  }
  if (const JsonValue* ids = entry.find("neuroncore_ids"); ids != nullptr && !ids->elements().empty()) {
    device.first_core = small_number(ids->elements().front(), max_devices * max_cores);
  }
  if (const JsonValue* address = entry.find("bdf")) {
    device.pci_address = excerpt(address->string());
  }
  return device;
}

/// Blanks a prompt or a code fence around the JSON. The lines keep their numbers.
std::string without_surroundings(std::string_view text) {
  std::size_t start = text.find(device_key);
  for (std::size_t at = 0; at < start; at = std::min(text.find_first_of("\r\n", at), start) + 1) {
    const std::string_view line = words::trim(text.substr(at, text.find_first_of("\r\n", at) - at));
    if (line == "[" || line.starts_with('{') ||
        (line.starts_with('[') && words::trim(line.substr(1)).starts_with('{'))) {
      start = at;
    }
  }
  // A later prompt may hold brackets too, as [user@host ~]$ does.
  std::size_t end = text.size();
  for (std::size_t at = text.size(); at > start; --at) {
    const bool ends_line = at == text.size() || text[at] == '\n' || text[at] == '\r' || text[at] == ' ';
    if (ends_line && (text[at - 1] == ']' || text[at - 1] == '}')) {
      end = at;
      break;
    }
  }
  std::string json(text.substr(0, end));
  std::replace_if(
      json.begin(), json.begin() + static_cast<std::ptrdiff_t>(std::min(start, end)),
      [](char letter) { return letter != '\n' && letter != '\r'; }, ' ');
  return json;
}

void refuse_elision(std::string_view text) {
  for (Lines lines(text); lines.next();) {
    if (lines.text().starts_with("...") || lines.text().starts_with("…")) {
      fail_at(lines.number(),
              "devices are left out of this `neuron-ls` JSON; give the whole output of `neuron-ls --json-output`");
    }
  }
}

}  // namespace

bool shows_json(std::string_view text) { return text.find(device_key) != std::string_view::npos; }

Listing read_json_listing(std::string_view text) {
  const std::string json = without_surroundings(text);
  refuse_elision(json);
  const JsonValue root = parse_json(json);
  Listing found;
  for (const JsonValue& entry : root.elements()) {
    found.devices.push_back(device_in(entry));
    if (const JsonValue* lnc = entry.find("logical_neuroncore_config")) {
      found.lnc = small_number(*lnc, 2);
    }
    if (const JsonValue* type = entry.find("instance_type")) {
      found.instance_type = excerpt(words::lower(type->string()));
    }
  }
  if (found.devices.empty()) {
    root.fail("this `neuron-ls` JSON lists no device");
  }
  return found;
}

}  // namespace topoplan::read::neuron_ls
