#include "write/configure/pci_attributes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/letters.hpp"
#include "base/words.hpp"
#include "model/hardware.hpp"

namespace topoplan::write::configure {

PcieSlot nearest_slot(Bandwidth rate, std::optional<int> generation) {
  constexpr auto speeds =
      std::to_array<std::string_view>({"2.5 GT/s", "5 GT/s", "8 GT/s", "16 GT/s", "32 GT/s", "64.0 GT/s PCIe"});
  PcieSlot best;
  double least = HUGE_VAL;
  for (const int lanes : {16, 8, 4, 2, 1}) {
    for (int each = 1; each <= static_cast<int>(speeds.size()); ++each) {
      const Bandwidth offered = hardware::pcie(each, lanes).bandwidth.value();
      // Gen4 x16 is as fast as Gen5 x8, so a known generation settles near ties.
      const double distance = std::abs(std::log(offered.bytes_per_second() / std::max(1.0, rate.bytes_per_second()))) +
                              (generation == each ? 0 : 0.05);
      if (distance < least) {
        least = distance;
        best = {speeds.at(static_cast<std::size_t>(each - 1)), lanes, offered};
      }
    }
  }
  return best;
}

std::string affinity_mask(std::string_view cores) {
  constexpr std::size_t most_cores = std::size_t{28} * 32;
  std::vector<std::uint32_t> groups;
  for (const std::string_view run : words::split(cores, ',')) {
    const auto first = words::whole_number(run.substr(0, run.find('-')));
    const auto last = words::whole_number(run.substr(run.find('-') + 1));
    if (!first || !last || *last >= most_cores) {
      return {};
    }
    groups.resize(std::max<std::size_t>(groups.size(), *last / 32 + 1));
    for (std::uint64_t core = *first; core <= *last; ++core) {
      groups[core / 32] |= 1U << core % 32;
    }
  }
  return fmt::format("{:08x}", fmt::join(groups.rbegin(), groups.rend(), ","));
}

bool is_pci_address(std::string_view text) {
  const auto fits = [](char letter, char wanted) {
    return wanted == 'x' ? is_digit(letter) || (letter >= 'a' && letter <= 'f') : letter == wanted;
  };
  return std::ranges::equal(text, std::string_view("xxxx:xx:xx.x"), fits);
}

std::string attribute_text(std::string_view text) {
  constexpr std::size_t longest = 240;
  std::string escaped;
  for (std::size_t at = 0; at < text.size() && escaped.size() < longest; ++at) {
    if (std::string_view("<>&\"'").find(text[at]) != std::string_view::npos) {
      escaped += fmt::format("&#{};", static_cast<int>(text[at]));
    } else {
      escaped += text[at] >= ' ' && text[at] <= '~' ? text[at] : '?';
    }
  }
  return escaped;
}

}  // namespace topoplan::write::configure
