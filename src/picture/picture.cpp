#include "topoplan/picture.hpp"

#include <fmt/format.h>

#include "picture/panels.hpp"
#include "picture/writers.hpp"
#include "topology/words.hpp"

namespace topoplan {
namespace {

picture::Sketch sketch_of(const Topology& topology, const PictureOptions& options) {
  const picture::Subject subject(topology, options);
  picture::Sketch sketch{fmt::format("A topology of {} and {}", words::counted(topology.nodes().size(), "node"),
                                     words::counted(topology.links().size(), "link"))};
  if (topology.nodes().empty()) {
    sketch.notes.emplace_back("The topology is empty.");
  }
  const bool direct_links_drawn = picture::add_fabric_panels(subject, sketch);
  picture::add_structure_panel(subject, direct_links_drawn, sketch);
  return sketch;
}

}  // namespace

std::string to_svg(const Topology& topology, const PictureOptions& options) {
  return picture::write_svg(sketch_of(topology, options));
}

std::string to_dot(const Topology& topology, const PictureOptions& options) {
  return picture::write_dot(sketch_of(topology, options));
}

}  // namespace topoplan
