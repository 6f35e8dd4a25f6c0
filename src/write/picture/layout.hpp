// Where the things of a panel go.
#pragma once

#include "write/picture/graphviz.hpp"
#include "write/picture/sketch.hpp"

namespace topoplan::write::picture {

struct PlacedLine {
  std::vector<Curve> curves;  ///< Two stubs, for a link that leaves a grid. The last ends at the box `to`.
  Point label{};
};

/// In the order of the panel's own.
struct PanelLayout {
  std::vector<Point> boxes;
  std::vector<Area> frames;
  std::vector<PlacedLine> lines;
  std::vector<Curve> socket_boundaries;
  Area bounds;
};

PanelLayout lay_out(const Panel& panel);

}  // namespace topoplan::write::picture
