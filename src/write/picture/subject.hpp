// The topology that is being drawn, with what every panel needs to know about it.
#pragma once

#include <map>
#include <span>
#include <tuple>

#include "base/random.hpp"
#include "model/adjacency.hpp"
#include "model/structure/seats.hpp"
#include "topoplan/picture.hpp"
#include "write/picture/sketch.hpp"

namespace topoplan::write::picture {

/// Things are taken to be alike if their 64-bit fingerprints are equal. A sum of them stands for a multiset.
using Fingerprint = std::uint64_t;

template <typename... Values>
Fingerprint fingerprint(Values... values) {
  Fingerprint result = 0;
  ((result = scramble(result + 0x9e3779b97f4a7c15) ^ static_cast<Fingerprint>(values)), ...);
  return scramble(result + 1);
}

struct Subject {
  /// Throws Error if the options name a node that the topology lacks.
  Subject(const Topology& drawn, const PictureOptions& options);

  /// Whether it joins two accelerators.
  [[nodiscard]] bool is_direct(const Link& link) const {
    return link.from != link.to && is_accelerator(nodes[link.from].kind) && is_accelerator(nodes[link.to].kind);
  }
  /// With `in_frame`, names lose the host's name in front.
  [[nodiscard]] Box box_of(std::span<const NodeIndex> members, bool in_frame) const;

  const Topology& topology;
  const std::vector<Node>& nodes;
  const std::vector<Link>& links;
  std::vector<int> rows;
  LinkSorts sorts;
  std::vector<Seat> seats;
  std::vector<bool> pale;          ///< By node.
  std::vector<Fingerprint> looks;  ///< By node: all that a box shows of it but its id.
  std::vector<bool> marked;        ///< By link.
};

/// Gathers links into lines.
class Bundler {
 public:
  explicit Bundler(const Subject& subject) : subject_(subject) {}

  /// A link that is not `counted` repeats one that is, and can only pass on its mark.
  void add(std::size_t link, std::size_t from_box, std::size_t to_box, bool counted, bool between_hosts = false);
  [[nodiscard]] std::size_t size() const { return bundles_.size(); }
  [[nodiscard]] std::vector<Line> lines(const std::vector<Box>& boxes) const;

 private:
  struct Bundle {
    std::size_t count = 0;
    std::size_t link = 0;  ///< One of them.
    bool marked = false;
  };
  using Key = std::tuple<std::size_t, std::size_t, std::uint16_t, bool>;

  const Subject& subject_;
  std::map<Key, Bundle> bundles_;
};

}  // namespace topoplan::write::picture
