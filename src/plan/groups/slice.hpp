// A group's territory with its share of each link, as a topology of its own for the planner.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "plan/groups/site.hpp"
#include "plan/groups/territory.hpp"

namespace topoplan::planner::groups {

struct Slice {
  std::size_t group = 0;
  std::shared_ptr<const Territory> territory;
  std::vector<double> shares{};  ///< By cable; empty if it has them all to itself.

  [[nodiscard]] double share(std::size_t cable) const { return shares.empty() ? 1 : shares[cable]; }
};

/// Slices whose collectives, nodes and links are the same, place by place. One plan suits them all.
struct Kind {
  using Key = std::vector<std::int64_t>;

  Key key;
  std::vector<const Slice*> slices;
};

class Slicer {
 public:
  /// Refers to the site.
  explicit Slicer(const Site& site);

  /// In the order of their first slices. Where measured rates make too many, ever coarser rates count as equal.
  [[nodiscard]] std::vector<Kind> sort(const std::vector<Slice>& slices) const;

  /// Its node indices are the places in the territory.
  [[nodiscard]] Topology topology_of(const Slice& slice) const;
  [[nodiscard]] PlanRequest request_of(const Slice& slice) const;

 private:
  [[nodiscard]] Kind::Key key_of(const Slice& slice, double tolerance) const;

  const Site& site_;
  std::vector<std::uint32_t> node_sort_;   // The same for nodes of one kind, name and abilities.
  std::vector<std::uint32_t> host_;        // `absent` for a node of no host.
  std::vector<std::uint32_t> link_sort_;   // By arc: a bit for each kind of link.
  std::vector<std::uint32_t> first_link_;  // By Site::link_of: the topology's parallel links, as a chain.
  std::vector<std::uint32_t> next_link_;
  mutable std::vector<std::uint32_t> host_place_;  // `absent` between uses.
};

/// For each arc of a job's network on the territory, the site's.
std::vector<ArcIndex> site_arcs(const Site& site, const Territory& territory, const collectives::Job& job);

}  // namespace topoplan::planner::groups
