// The library's results under --json, by the lists in write/results/.
#pragma once

#include "cli/output.hpp"
#include "write/results/json.hpp"

namespace topoplan::cli {

using write::results::write_result;

/// With the command's own members after the result's.
void print_result(const Topology& topology, const auto& result, JsonObject more = {}) {
  print_json([&](JsonWriter& json) { write_result(json, topology, result, more); });
}

/// The result for one size, or for several an object that lists them under `key`.
void print_each_size(std::string_view key, const auto& results, const auto& write_one) {
  print_json([&](JsonWriter& json) {
    const auto write = [&](const auto& result) { write_one(json, result); };
    results.size() == 1 ? write(results.front()) : json.object({{key, json.each(results, write)}});
  });
}

}  // namespace topoplan::cli
