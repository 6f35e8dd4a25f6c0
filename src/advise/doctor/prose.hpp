// Phrases that several findings use.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "base/words.hpp"
#include "topoplan/topology.hpp"

namespace topoplan::advise::diagnosis {

using words::counted;

/// A long list is cut short, with the number left out.
inline std::string first_few(const std::vector<std::string>& items, std::string_view separator) {
  constexpr std::size_t most_shown = 8;
  std::string text;
  for (std::size_t place = 0; place < std::min(items.size(), most_shown); ++place) {
    text.append(place == 0 ? "" : separator).append(items[place]);
  }
  return items.size() > most_shown ? fmt::format("{} and {} more", text, items.size() - most_shown) : text;
}

inline std::string percent(double share) { return fmt::format("{:.{}f}%", 100 * share, share < 0.01 ? 1 : 0); }
inline std::string percent(Bandwidth part, Bandwidth whole) {
  return percent(part.bytes_per_second() / whole.bytes_per_second());
}

inline std::string_view link_noun(LinkKind kind) {
  switch (kind) {
    case LinkKind::nvlink:
      return "NVLink";
    case LinkKind::xgmi:
      return "xGMI link";
    case LinkKind::xelink:
      return "Xe Link";
    case LinkKind::neuronlink:
      return "NeuronLink";
    case LinkKind::pcie:
      return "PCIe link";
    case LinkKind::network:
      return "network link";
    default:
      return "link";
  }
}

/// What to do about a link of this kind that is down, missing or slow.
inline std::string repair_of(LinkKind kind) {
  switch (kind) {
    case LinkKind::nvlink:
      return "look at `nvidia-smi nvlink -s` and for Xid 74 in the kernel's log; reset the GPUs, restart "
             "nvidia-fabricmanager if there is an NVSwitch, and reseat any bridge; if it persists, have the board "
             "serviced";
    case LinkKind::xgmi:
      return "look at `amd-smi xgmi` and reset the GPUs; if it persists, have the board or the bridge serviced";
    case LinkKind::neuronlink:
      return "stop and start the instance, which usually moves it to other hardware, and report it to AWS";
    case LinkKind::pcie:
      return "compare LnkSta with LnkCap in `lspci -vv`; reseat the card and its riser, and check the slot's lanes in "
             "the firmware";
    case LinkKind::network:
      return "look at the port with `ibstat` or `ethtool`; reseat or replace the cable, and check the switch's port";
    default:
      return "reset both ends, and reseat or replace the link if it persists";
  }
}

}  // namespace topoplan::advise::diagnosis
