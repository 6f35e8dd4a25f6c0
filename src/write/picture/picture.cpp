#include "topoplan/picture.hpp"

#include <fmt/format.h>

#include "base/words.hpp"
#include "write/picture/panels.hpp"
#include "write/picture/writers.hpp"

namespace topoplan {
namespace {

write::picture::Sketch sketch_of(const Topology& topology, const PictureOptions& options) {
  const write::picture::Subject subject(topology, options);
  write::picture::Sketch sketch{fmt::format("A topology of {} and {}", words::counted(topology.nodes().size(), "node"),
                                            words::counted(topology.links().size(), "link"))};
  if (topology.nodes().empty()) {
    sketch.notes.emplace_back("The topology is empty.");
  }
  const bool direct_links_drawn = write::picture::add_fabric_panels(subject, sketch);
  write::picture::add_structure_panel(subject, direct_links_drawn, sketch);
  return sketch;
}

}  // namespace

std::string to_svg(const Topology& topology, const PictureOptions& options) {
  return write::picture::write_svg(sketch_of(topology, options));
}

std::string to_dot(const Topology& topology, const PictureOptions& options) {
  return write::picture::write_dot(sketch_of(topology, options));
}

}  // namespace topoplan
