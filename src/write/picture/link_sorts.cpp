#include "write/picture/link_sorts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "model/spellings.hpp"

namespace topoplan::write::picture {
namespace {

constexpr std::size_t most_bands = 12;
constexpr double same_rate = 0.999;  ///< Sources round differently: 31.5 and 31.51 GB/s are one generation of PCIe.

struct Band {
  Bandwidth fastest;
  Bandwidth slowest;
};

/// Fastest first.
std::vector<Band> bands_of(std::vector<Bandwidth> rates) {
  std::sort(rates.rbegin(), rates.rend());
  std::vector<Band> bands;
  for (double reach = same_rate; !rates.empty() && (bands.empty() || bands.size() > most_bands);) {
    bands.clear();
    for (const Bandwidth rate : rates) {
      if (bands.empty() || rate < bands.back().fastest * reach) {
        bands.push_back({rate, rate});
      }
      bands.back().slowest = rate;
    }
    reach = std::min(0.85, reach * reach);
  }
  return bands;
}

std::optional<Bandwidth> working_rate(const Link& link) {
  return link.status == LinkStatus::active ? link.bandwidth : std::nullopt;
}

}  // namespace

std::string rate_of(const LinkSort& sort) {
  if (sort.status != LinkStatus::active) {
    return sort.status == LinkStatus::inactive ? "down" : "unsupported";
  }
  if (!sort.fastest || !sort.slowest) {
    return "unknown rate";
  }
  const std::string low = to_string(*sort.slowest);
  std::string high = to_string(*sort.fastest);
  if (low == high) {
    return high;
  }
  const std::size_t unit = low.find(' ');
  return low.substr(0, high.ends_with(low.substr(std::min(unit, low.size()))) ? unit : low.size()) + "–" + high;
}

LinkSorts::LinkSorts(const Topology& topology, const std::vector<std::size_t>& damaged) {
  std::vector<bool> is_damaged(topology.links().size());
  for (const std::size_t link : damaged) {
    if (link >= is_damaged.size()) {
      throw Error(fmt::format("link {} is marked as damaged, and the topology has only {}", link, is_damaged.size()));
    }
    is_damaged[link] = true;
  }
  std::array<std::vector<Bandwidth>, link_kind_names.size()> rates;
  for (const Link& link : topology.links()) {
    auto& seen = rates.at(static_cast<std::size_t>(link.kind));
    if (const auto rate = working_rate(link); rate && (seen.empty() || seen.back() != *rate)) {
      seen.push_back(*rate);
    }
  }
  std::array<std::vector<Band>, link_kind_names.size()> bands;
  std::ranges::transform(rates, bands.begin(), bands_of);

  std::map<LinkSort, std::uint16_t> known;
  for (const Link& link : topology.links()) {
    LinkSort sort{
        .kind = link.kind, .status = link.status, .directed = link.directed, .damaged = is_damaged[numbers_.size()]};
    if (const auto rate = working_rate(link)) {
      const Band& band = *std::ranges::find_if(bands.at(static_cast<std::size_t>(link.kind)),
                                               [&](const Band& each) { return each.slowest <= *rate; });
      sort.fastest = band.fastest;
      sort.slowest = band.slowest;
    }
    const auto [entry, added] = known.try_emplace(sort, static_cast<std::uint16_t>(sorts_.size()));
    if (added) {
      sorts_.push_back(sort);
    }
    numbers_.push_back(entry->second);
  }
}

}  // namespace topoplan::write::picture
