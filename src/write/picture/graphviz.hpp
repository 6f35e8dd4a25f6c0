// The one place that calls Graphviz, which only says where things go. It never sees a user's text.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace topoplan::write::picture {

/// In pixels, with y growing downwards.
struct Point {
  double x = 0;
  double y = 0;
};

struct Area {
  Point low;
  Point high;
};

/// Cubic Bézier pieces: a start, and then three points for each.
using Curve = std::vector<Point>;

struct RoutedEdge {
  Curve curve;  ///< From its tail to its head.
  std::optional<Point> label;
};

struct GraphvizLayout {
  std::map<std::string, Point> nodes;
  std::map<std::string, Area> clusters;
  std::map<std::string, RoutedEdge> edges;  ///< By their attribute `id`. One that could not be routed is missing.
};

/// `engine` is "dot" or "neato". Calls take turns, since Graphviz keeps its state in globals. Throws Error.
GraphvizLayout run_graphviz(const std::string& dot, const char* engine);

}  // namespace topoplan::write::picture
