// --without and --slow, which ask what if.
#pragma once

#include "base/words.hpp"
#include "cli/command.hpp"
#include "topoplan/damage.hpp"

namespace topoplan::cli {

inline Parameter without_parameter() {
  return {.name = "--without", .help = "Take away a device, or the link A:B", .value = "WHAT", .repeatable = true};
}

inline Parameter slow_parameter() {
  return {.name = "--slow", .help = "Slow a link: A:B=100GB/s or A:B=50%", .value = "LINK=RATE", .repeatable = true};
}

inline Damage damage_of(const Arguments& arguments, const Topology& topology) {
  const auto listed = [&](const std::string& option) {
    std::vector<std::string> items;
    for (const std::string& text : arguments.all(option)) {
      for (const std::string_view item :
           topology.find(text) ? std::vector<std::string_view>{text} : words::split(text, ',')) {
        items.emplace_back(item);
      }
    }
    return items;
  };
  return {listed("--without"), listed("--slow")};
}

}  // namespace topoplan::cli
