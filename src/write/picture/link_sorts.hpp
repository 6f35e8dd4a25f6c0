// Sorts links by kind, state and rate.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "topoplan/topology.hpp"

namespace topoplan::write::picture {

struct LinkSort {
  LinkKind kind = LinkKind::unknown;
  LinkStatus status = LinkStatus::active;
  std::optional<Bandwidth> fastest{};  ///< Unknown if the links' rate is, or if they are not active.
  std::optional<Bandwidth> slowest{};
  bool directed = false;
  bool damaged = false;

  auto operator<=>(const LinkSort&) const = default;
};

/// "25 GB/s", "23.1–25 GB/s", "unknown rate" or "down".
std::string rate_of(const LinkSort& sort);

/// Measured rates are never equal, so where a kind has more than a dozen, close ones make one sort.
class LinkSorts {
 public:
  /// Throws Error if a damaged link is not one of the topology's.
  LinkSorts(const Topology& topology, const std::vector<std::size_t>& damaged);

  [[nodiscard]] std::uint16_t number_of(std::size_t link) const { return numbers_[link]; }
  [[nodiscard]] const LinkSort& operator[](std::uint16_t number) const { return sorts_[number]; }

 private:
  std::vector<LinkSort> sorts_;
  std::vector<std::uint16_t> numbers_;
};

}  // namespace topoplan::write::picture
