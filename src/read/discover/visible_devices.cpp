#include <fmt/format.h>

#include <cstdlib>
#include <numeric>

#include "base/letters.hpp"
#include "base/messages.hpp"
#include "base/words.hpp"
#include "read/discover/drivers.hpp"

namespace topoplan::read::discovery {
namespace {

std::optional<std::size_t> place_of(std::string_view entry, const std::vector<std::string>& uuids) {
  if (const auto number = words::whole_number(entry)) {
    return *number < uuids.size() ? number : std::nullopt;
  }
  const auto matches = [&](const std::string& uuid) { return begins_with(uuid, entry); };
  if (!entry.starts_with("GPU-") || std::count_if(uuids.begin(), uuids.end(), matches) != 1) {
    return std::nullopt;
  }
  return std::find_if(uuids.begin(), uuids.end(), matches) - uuids.begin();
}

}  // namespace

std::vector<std::size_t> visible_devices(const char* variable, const std::vector<std::string>& uuids,
                                         std::vector<std::string>& warnings) {
  std::vector<std::size_t> places;
  const char* value = std::getenv(variable);
  if (value == nullptr || uuids.empty()) {
    places.resize(uuids.size());
    std::iota(places.begin(), places.end(), 0);
    return places;
  }
  for (const std::string_view entry : words::split(value, ',')) {
    const auto place = place_of(entry, uuids);
    if (!place) {
      if (!entry.empty()) {
        warnings.push_back(fmt::format("{} ends at '{}', which {}", variable, excerpt(entry),
                                       entry.starts_with("MIG-") ? "is only a part of a GPU" : "names no single GPU"));
      }
      break;
    }
    if (std::find(places.begin(), places.end(), *place) != places.end()) {
      warnings.push_back(fmt::format("{} names '{}' twice, and so selects nothing", variable, excerpt(entry)));
      return {};
    }
    places.push_back(*place);
  }
  if (places.size() < uuids.size()) {
    warnings.push_back(fmt::format("{} leaves {} of {} GPUs", variable, places.size(), uuids.size()));
  }
  return places;
}

}  // namespace topoplan::read::discovery
