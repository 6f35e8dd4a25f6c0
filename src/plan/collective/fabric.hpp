// What the planner knows about the wiring under a set of ranks. Routes are worked out when first asked for.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "model/graph/network.hpp"
#include "model/paths/router.hpp"
#include "model/structure/tiers.hpp"

namespace topoplan::planner::collectives {

/// A network and its routes. It stays in place, because the router refers to it.
class Wiring {
 public:
  /// With an `original`, the links are its links turned round.
  explicit Wiring(Network links, const Wiring* original = nullptr)
      : network(std::move(links)), reversed(original != nullptr), outward_(reversed ? *original : *this) {}
  Wiring(const Wiring&) = delete;
  Wiring& operator=(const Wiring&) = delete;

  [[nodiscard]] const Router& router() const {
    router_ = router_ ? std::move(router_) : std::make_unique<Router>(network);
    return *router_;
  }
  /// For choices that gathering and spreading must make alike.
  [[nodiscard]] const Router& outward_router() const { return outward_.router(); }

  Network network;
  bool reversed;

 private:
  const Wiring& outward_;
  mutable std::unique_ptr<Router> router_;
};

/// Patterns are written for data that spreads out. Gathering is the mirror image: a spread over the reversed links.
class Fabric {
 public:
  explicit Fabric(Network network) : outward_(std::move(network)), tiers_(find_tiers(outward_.network)) {
    if (!outward_.network.symmetric()) {
      inward_.emplace(outward_.network.reversed(), &outward_);
    }
  }

  [[nodiscard]] const Wiring& outward() const { return outward_; }
  /// Where every link runs both ways alike, this is outward() itself, and the mirror image of an arc is its twin.
  [[nodiscard]] const Wiring& inward() const { return inward_ ? *inward_ : outward_; }
  [[nodiscard]] const Network& network() const { return outward_.network; }
  [[nodiscard]] const std::vector<Tier>& tiers() const { return tiers_; }
  [[nodiscard]] const Nesting& nesting() const {
    if (!nesting_) {
      nesting_ = nest(network(), outward_.router(), tiers_);
    }
    return *nesting_;
  }

 private:
  Wiring outward_;
  std::optional<Wiring> inward_;
  std::vector<Tier> tiers_;
  mutable std::optional<Nesting> nesting_;
};

}  // namespace topoplan::planner::collectives
