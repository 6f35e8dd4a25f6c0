#include "write/picture/link_sorts.hpp"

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

LinkSorts::LinkSorts(const Topology& topology, const std::vector<int>& rows) {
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
    LinkSort sort{.kind = link.kind, .status = link.status, .directed = link.directed};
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
  find_odd(topology, rows);
}

void LinkSorts::find_odd(const Topology& topology, const std::vector<int>& rows) {
  const auto peers_of = [&](const Link& link) {
    const auto end = [&](NodeIndex node) { return rows[node] * 16 + static_cast<int>(topology.nodes()[node].kind); };
    const auto [upper, lower] = std::minmax({end(link.from), end(link.to)});
    return (static_cast<int>(link.kind) * 1024 + upper) * 1024 + lower;
  };
  std::map<int, std::map<std::uint16_t, std::size_t>> counts;
  for (std::size_t link = 0; link < numbers_.size(); ++link) {
    ++counts[peers_of(topology.links()[link])][numbers_[link]];
  }
  // The usual rate is the highest that at least three links in four reach.
  std::map<int, std::optional<Bandwidth>> usual;
  for (const auto& [peers, by_sort] : counts) {
    std::size_t total = 0;
    std::map<std::optional<Bandwidth>, std::size_t> by_rate;
    for (const auto& [number, count] : by_sort) {
      if (sorts_[number].slowest) {
        by_rate[sorts_[number].slowest] += count;
        total += count;
      }
    }
    std::size_t slower = 0;
    for (const auto& [rate, count] : by_rate) {
      usual[peers] = 4 * slower <= total ? rate : usual[peers];
      slower += count;
    }
  }
  for (std::size_t link = 0; link < numbers_.size(); ++link) {
    const LinkSort& sort = sorts_[numbers_[link]];
    odd_.push_back(sort.status == LinkStatus::inactive ||
                   (sort.fastest && sort.fastest < usual[peers_of(topology.links()[link])]));
  }
}

}  // namespace topoplan::write::picture
