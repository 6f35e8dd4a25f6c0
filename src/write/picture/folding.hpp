// Finds the parts of a topology that repeat, by any of several measures of likeness. Each folding takes O(m).
#pragma once

#include <vector>

#include "write/picture/subject.hpp"

namespace topoplan::write::picture {

/// When two hosts are drawn as one.
enum class HostLikeness : std::uint8_t {
  never,
  cabled,  ///< The same inside, and cabled to the same switches.
  wired,   ///< The same inside, with the same ports.
  parts,   ///< As many nodes of each description.
  common,  ///< Likewise, but all except the commonest few sorts make one group.
};

/// When two nodes are drawn as one.
enum class NodeLikeness : std::uint8_t {
  never,
  twins,  ///< The same links to the same neighbours.
  links,  ///< As many links of each sort to each sort of neighbour.
  rates,  ///< Links of the same sorts, however many.
  kind,
};

struct Likeness {
  HostLikeness hosts;
  NodeLikeness inside;   ///< For the nodes of a host.
  NodeLikeness outside;  ///< For the rest.
};

struct HostGroup {
  std::vector<std::size_t> hosts;  ///< The first is drawn for all, unless they are mixed.
  bool mixed = false;
};

struct Folding {
  std::vector<HostGroup> groups;
  std::vector<std::size_t> group_of;  ///< By host.
  std::vector<std::size_t> part_of;   ///< By node; numbered in order of appearance.
  std::size_t parts = 0;
};

class Folder {
 public:
  static constexpr std::size_t no_host = ~std::size_t{0};

  /// With `without_direct`, links between accelerators tell hosts apart but not nodes, since they are drawn elsewhere.
  Folder(const Subject& subject, bool without_direct);

  /// Nothing if it would have more parts than that.
  [[nodiscard]] std::optional<Folding> fold(const Likeness& likeness, std::size_t most_parts) const;

  [[nodiscard]] std::size_t host_of(NodeIndex node) const { return host_of_[node]; }
  [[nodiscard]] std::string_view name_of(std::size_t host) const { return hosts_[host].name; }
  [[nodiscard]] const std::vector<NodeIndex>& nodes_of(std::size_t host) const { return hosts_[host].nodes; }
  [[nodiscard]] bool is_drawn(const Link& link) const { return !without_direct_ || !subject_.is_direct(link); }

 private:
  struct Host {
    std::string_view name;
    std::vector<NodeIndex> nodes;
    Fingerprint parts = 0;
    Fingerprint wiring = 0;
    Fingerprint cabling = 0;
  };
  struct Surroundings {
    std::size_t place = 0;  ///< In its host.
    Fingerprint neighbours = 0;
    Fingerprint links = 0;
    Fingerprint rates = 0;
  };

  void find_hosts();
  void note_end(std::size_t link, NodeIndex near, NodeIndex far);
  void group_hosts(HostLikeness likeness, Folding& folding) const;
  [[nodiscard]] Fingerprint key_of(NodeIndex node, NodeLikeness likeness) const;
  [[nodiscard]] Fingerprint end_of(std::size_t link, NodeIndex near) const;

  const Subject& subject_;
  bool without_direct_;
  std::vector<Host> hosts_;
  std::vector<std::size_t> host_of_;
  std::vector<Surroundings> around_;
};

}  // namespace topoplan::write::picture
