#include "write/picture/layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>
#include <set>

#include "write/picture/labels.hpp"
#include "write/picture/rows.hpp"
#include "write/picture/style.hpp"

namespace topoplan::write::picture {
namespace {

constexpr double points_per_inch = 72;
constexpr double strand_gap = 7;  ///< Between lines that join the same two boxes.

Point operator+(Point a, Point b) { return {a.x + b.x, a.y + b.y}; }
Point operator-(Point a, Point b) { return {a.x - b.x, a.y - b.y}; }
Point operator*(Point a, double factor) { return {a.x * factor, a.y * factor}; }

Curve straight(Point from, Point to) { return {from, from, to, to}; }

Point midpoint(const Curve& piece) { return (piece[0] + piece[3]) * 0.125 + (piece[1] + piece[2]) * 0.375; }

/// Where a ray from the box's centre leaves it.
Point rim(const Box& box, Point centre, Point direction) {
  const double reach = std::max(std::abs(direction.x) / width_of(box), std::abs(direction.y) / height_of(box));
  return reach > 0 ? centre + direction * (0.5 / reach) : centre;
}

/// For each line, how many before it join the same two boxes.
std::vector<int> strands_of(const Panel& panel) {
  std::map<std::pair<std::size_t, std::size_t>, int> seen;
  std::vector<int> strands;
  strands.reserve(panel.lines.size());
  for (const Line& line : panel.lines) {
    strands.push_back(seen[std::minmax(line.from, line.to)]++);
  }
  return strands;
}

PlacedLine chord(const Panel& panel, const PanelLayout& layout, const Line& line, int strand) {
  const Point along = layout.boxes[line.to] - layout.boxes[line.from];
  const Point from = rim(panel.boxes[line.from], layout.boxes[line.from], along);
  const Point to = rim(panel.boxes[line.to], layout.boxes[line.to], along * -1);
  const double sideways =
      (line.from < line.to ? 2 : -2) * strand * strand_gap / std::max(1.0, std::hypot(along.x, along.y));
  const Point bow = Point{along.y, -along.x} * sideways;
  const Curve curve{from, from + (to - from) * 0.3 + bow, from + (to - from) * 0.7 + bow, to};
  const bool may_cross_the_centre = panel.arrangement == Arrangement::circle && std::hypot(along.x, along.y) > 200;
  return {{curve}, may_cross_the_centre ? curve[1] : midpoint(curve)};
}

/// Graphviz measures text with the fonts at hand, so it gets blanks of a known width in place of labels.
std::string placeholder(std::string_view text, double font_size) {
  return std::string(static_cast<std::size_t>(std::ceil(text_width(text, font_size) / 6)) + 1, 'x');
}

std::string sized_node(std::size_t number, const Box& box) {
  return fmt::format("b{} [width={:.3f}, height={:.3f}]\n", number, width_of(box) / points_per_inch,
                     height_of(box) / points_per_inch);
}

constexpr std::string_view plain_shapes =
    "node [shape=box, fixedsize=true, label=\"\"]\nedge [dir=none, fontname=Courier, fontsize=10]\n";

/// Graphviz's dot places the boxes and routes the lines between rows. Within a row, lines are arcs.
class RowsLayout {
 public:
  explicit RowsLayout(const Panel& panel) : panel_(panel), strands_(strands_of(panel)), declared_(panel.boxes.size()) {
    std::iota(declared_.begin(), declared_.end(), 0);
    for (const Box& box : panel.boxes) {
      rows_.insert(box.row);
    }
  }

  [[nodiscard]] PanelLayout lay_out() && {
    if (!panel_.frames.empty()) {
      follow_the_frames(run_graphviz(source(false), "dot"));
    }
    const GraphvizLayout placed = run_graphviz(source(true), "dot");
    PanelLayout layout;
    for (std::size_t box = 0; box < panel_.boxes.size(); ++box) {
      layout.boxes.push_back(placed.nodes.at(fmt::format("b{}", box)));
    }
    for (std::size_t frame = 0; frame < panel_.frames.size(); ++frame) {
      layout.frames.push_back(placed.clusters.at(fmt::format("cluster{}", frame)));
    }
    for (std::size_t number = 0; number < panel_.lines.size(); ++number) {
      const Line& line = panel_.lines[number];
      if (const auto found = placed.edges.find(std::to_string(number)); found != placed.edges.end()) {
        Curve curve = found->second.curve;
        if (row(line.from) > row(line.to)) {
          std::ranges::reverse(curve);
        }
        layout.lines.push_back({{curve}, found->second.label.value_or(Point())});
      } else {
        layout.lines.push_back(is_arc(line) ? arc(layout, number) : chord(panel_, layout, line, strands_[number]));
      }
    }
    return layout;
  }

 private:
  [[nodiscard]] int row(std::size_t box) const { return panel_.boxes[box].row; }
  [[nodiscard]] bool is_arc(const Line& line) const { return line.from != line.to && row(line.from) == row(line.to); }
  [[nodiscard]] bool hangs(const Line& line) const { return is_arc(line) && row(line.from) >= accelerator_row; }

  /// Boxes outside the frames tend to stay as they are declared, so declare them in the order of what they lead to.
  void follow_the_frames(const GraphvizLayout& trial) {
    std::vector<double> leads_to(panel_.boxes.size());
    for (const Line& line : panel_.lines) {
      for (const auto& [outer, inner] : {std::pair(line.from, line.to), std::pair(line.to, line.from)}) {
        if (!panel_.boxes[outer].frame && panel_.boxes[inner].frame && leads_to[outer] == 0) {
          leads_to[outer] = trial.nodes.at(fmt::format("b{}", inner)).x;
        }
      }
    }
    std::ranges::stable_sort(declared_, {}, [&](std::size_t box) { return leads_to[box]; });
  }

  /// The accelerators of a frame from left to right: by their order, but with each PCIe subtree together.
  [[nodiscard]] std::vector<std::size_t> accelerators_in(std::optional<std::size_t> frame) const {
    std::map<std::size_t, std::size_t> parent;
    for (const Line& line : panel_.lines) {
      const auto [upper, lower] = std::minmax({line.from, line.to}, [&](auto a, auto b) { return row(a) < row(b); });
      if (row(upper) < row(lower) && panel_.boxes[upper].kind != NodeKind::nic) {
        parent.try_emplace(lower, upper);
      }
    }
    std::map<std::size_t, std::size_t> first_beneath;
    std::map<std::vector<std::size_t>, std::size_t> by_path;
    for (std::size_t box = 0; box < panel_.boxes.size(); ++box) {
      if (panel_.boxes[box].frame == frame && row(box) == accelerator_row) {
        std::vector<std::size_t> path{box};
        for (auto up = parent.find(box); up != parent.end(); up = parent.find(up->second)) {
          path.insert(path.begin(), first_beneath.try_emplace(up->second, box).first->second);
        }
        by_path[path] = box;
      }
    }
    std::vector<std::size_t> order;
    order.reserve(by_path.size());
    for (const auto& [path, box] : by_path) {
      order.push_back(box);
    }
    return order;
  }

  [[nodiscard]] static double depth_of_arc(std::ptrdiff_t boxes_passed) {
    return 16 + 13 * static_cast<double>(std::min<std::ptrdiff_t>(boxes_passed, 8));
  }

  /// Its boxes, and unseen edges and nodes that keep the accelerators in order and leave room for their arcs.
  [[nodiscard]] std::string members(std::optional<std::size_t> frame) const {
    const std::vector<std::size_t> order = accelerators_in(frame);
    std::string text;
    for (const std::size_t box : declared_) {
      text += panel_.boxes[box].frame == frame ? sized_node(box, panel_.boxes[box]) : "";
    }
    for (std::size_t place = 1; place < order.size(); ++place) {
      text += fmt::format("b{} -> b{} [style=invis, minlen=0]\n", order[place - 1], order[place]);
    }
    double depth = 0;
    for (const Line& line : panel_.lines) {
      const auto from = std::ranges::find(order, line.from);
      const auto to = std::ranges::find(order, line.to);
      depth = from != to && from != order.end() && to != order.end()
                  ? std::max(depth, depth_of_arc(std::abs(to - from) - 1))
                  : depth;
    }
    if (depth > 0) {
      text += fmt::format("room{0} [width=0.02, height={1:.3f}]\nb{0} -> room{0} [style=invis]\n", order.front(),
                          std::max(2.0, depth - 48) / points_per_inch);
    }
    return text;
  }

  [[nodiscard]] std::string source(bool with_lines_that_leave_frames) const {
    const bool labelled = std::ranges::any_of(panel_.lines, [](const Line& line) { return !line.label.empty(); });
    // Without newrank, a line between frames can end up within a row, where its label corrupts Graphviz 2.42's heap.
    // With remincross, the accelerators lose their order.
    std::string text = fmt::format(
        "digraph {{\ngraph [newrank=true, remincross=false, nslimit=20]\n"
        "graph [nodesep=0.17, ranksep={}, fontname=Courier, fontsize=10, labelloc=b]\n{}",
        labelled ? 0.42 : 0.46, plain_shapes);
    for (std::size_t frame = 0; frame < panel_.frames.size(); ++frame) {
      text += fmt::format("subgraph cluster{} {{\nmargin=16\nlabel={}\n{}}}\n", frame,
                          placeholder(panel_.frames[frame].title, title_size), members(frame));
    }
    text += members(std::nullopt);
    for (std::size_t number = 0; number < panel_.lines.size(); ++number) {
      const Line& line = panel_.lines[number];
      const bool leaves = panel_.boxes[line.from].frame != panel_.boxes[line.to].frame;
      if (!is_arc(line) && (with_lines_that_leave_frames || !leaves)) {
        const auto [upper, lower] =
            row(line.from) > row(line.to) ? std::pair(line.to, line.from) : std::pair(line.from, line.to);
        text += fmt::format("b{} -> b{} [id={}, minlen={}", upper, lower, number,
                            std::distance(rows_.find(row(upper)), rows_.find(row(lower))));
        text += line.label.empty() ? "]\n" : fmt::format(", label={}]\n", placeholder(line.label, small_size));
      }
    }
    return text + "}\n";
  }

  /// Arcs leave a box side by side, in an order that nests them.
  [[nodiscard]] Point foot(const PanelLayout& layout, std::size_t number, std::size_t box) const {
    const auto order_of = [&](std::size_t other) {
      const Line& line = panel_.lines[other];
      const double span = layout.boxes[line.from == box ? line.to : line.from].x - layout.boxes[box].x;
      return std::tuple(span > 0, -span, span > 0 ? -strands_[other] : strands_[other]);
    };
    double before = 0;
    double count = 0;
    for (std::size_t other = 0; other < panel_.lines.size(); ++other) {
      if (const Line& line = panel_.lines[other]; is_arc(line) && (line.from == box || line.to == box)) {
        before += order_of(other) < order_of(number) ? 1 : 0;
        ++count;
      }
    }
    const double spacing = std::min(10.0, (width_of(panel_.boxes[box]) - 8) / count);
    const double side = hangs(panel_.lines[number]) ? 0.5 : -0.5;
    return layout.boxes[box] + Point{(before - (count - 1) / 2) * spacing, side * height_of(panel_.boxes[box])};
  }

  [[nodiscard]] PlacedLine arc(const PanelLayout& layout, std::size_t number) const {
    const Line& line = panel_.lines[number];
    const Point a = layout.boxes[line.from];
    const Point b = layout.boxes[line.to];
    const auto passed = std::ranges::count_if(
        layout.boxes, [&](Point box) { return std::abs(box.y - a.y) < 1 && (box.x - a.x) * (box.x - b.x) < 0; });
    if (passed == 0 && !hangs(line) &&
        std::abs(a.x - b.x) > 2 * width_of(panel_.boxes[line.from]) + text_width(line.label, small_size)) {
      return chord(panel_, layout, line, strands_[number]);
    }
    const double depth =
        (hangs(line) ? depth_of_arc(passed) : 13) + strands_[number] * (line.label.empty() ? strand_gap : 15);
    const Point pull{0, (hangs(line) ? depth : -depth) / 0.75};
    const Point from = foot(layout, number, line.from);
    const Point to = foot(layout, number, line.to);
    const Curve curve{from, from + pull, to + pull, to};
    return {{curve}, midpoint(curve)};
  }

  const Panel& panel_;
  std::vector<int> strands_;
  std::vector<std::size_t> declared_;
  std::set<int> rows_;
};

double widest_box(const Panel& panel) {
  double widest = 0;
  for (const Box& box : panel.boxes) {
    widest = std::max(widest, width_of(box));
  }
  return widest;
}

/// The slices of a torus stand side by side, as many as fit.
std::vector<Point> grid_positions(const Panel& panel) {
  const Box& last = panel.boxes.back();
  const Point step{widest_box(panel) + 30, 56};
  const Point slice{step.x * (last.column + 1) + 30, step.y * (last.row + 1) + 30};
  const int fitting = std::max(1, static_cast<int>(1300 / slice.x));
  const int bands = last.slice / fitting + 1;
  const int across = last.slice / bands + 1;
  std::vector<Point> positions;
  positions.reserve(panel.boxes.size());
  for (const Box& box : panel.boxes) {
    const auto [down, along] = std::div(box.slice, across);
    positions.push_back({box.column * step.x + along * slice.x, box.row * step.y + down * slice.y});
  }
  return positions;
}

/// Not by Graphviz's circo, which in version 2.42 reads freed memory when a process calls it twice.
std::vector<Point> circle_positions(const Panel& panel) {
  const auto count = static_cast<double>(panel.boxes.size());
  const bool has_chords = panel.lines.size() > panel.boxes.size();
  const double wide = std::max(70.0, count * (widest_box(panel) + (has_chords ? 64 : 30)) / (2 * std::numbers::pi));
  const double high = std::max(50.0, count * (has_chords ? 92 : 52) / (2 * std::numbers::pi));
  std::vector<Point> positions;
  for (std::size_t box = 0; box < panel.boxes.size(); ++box) {
    const double angle = 2 * std::numbers::pi * (static_cast<double>(box) + 0.5) / count;
    positions.push_back({-wide * std::sin(angle), -high * std::cos(angle)});
  }
  return positions;
}

std::vector<Point> free_positions(const Panel& panel) {
  std::string text =
      fmt::format("graph {{\ngraph [overlap=scale, sep=\"+10\", splines=false]\n{}edge [len=1.1]\n", plain_shapes);
  for (std::size_t box = 0; box < panel.boxes.size(); ++box) {
    text += sized_node(box, panel.boxes[box]);
  }
  for (const Line& line : panel.lines) {
    text += fmt::format("b{} -- b{}\n", line.from, line.to);
  }
  const GraphvizLayout placed = run_graphviz(text + "}\n", "neato");
  std::vector<Point> positions;
  for (std::size_t box = 0; box < panel.boxes.size(); ++box) {
    positions.push_back(placed.nodes.at(fmt::format("b{}", box)));
  }
  return positions;
}

/// Between neighbours, a plain line; otherwise a stub at each end.
PlacedLine grid_line(const Panel& panel, const PanelLayout& layout, const Line& line, int strand) {
  const Box& from = panel.boxes[line.from];
  const Box& to = panel.boxes[line.to];
  const int steps = to.column - from.column + to.row - from.row + to.slice - from.slice;
  if (from.slice == to.slice && std::abs(steps) == 1) {
    return chord(panel, layout, line, strand);
  }
  const Point axis =
      from.slice != to.slice ? Point{0.8, 0.6} : Point{from.row == to.row ? 1.0 : 0, from.row == to.row ? 0 : 1.0};
  const Point way = axis * (steps == 1 || steps < -1 ? 1 : -1);
  const Point aside = Point{axis.y, -axis.x} * (strand * strand_gap);
  const auto end_of = [&](const Box& box, Point centre, double sign) {
    const Point corner{way.x * width_of(box) / 0.8, way.y * height_of(box) / 0.6};
    return rim(box, centre, (from.slice != to.slice ? corner : way) * sign) + aside;
  };
  const Point start = end_of(from, layout.boxes[line.from], 1);
  const Point end = end_of(to, layout.boxes[line.to], -1);
  const double length = from.slice != to.slice ? 11 : 15;
  return {{straight(start - way * 3, start + way * length),
           straight(end - way * length, end + way * (line.sort.directed ? 0 : 3))},
          start + way * (length + 6)};
}

/// Between two neighbouring accelerators of different CPUs, and upwards for as long as each CPU's boxes keep their
/// side.
Curve socket_boundary(const Panel& panel, const PanelLayout& layout, std::size_t left, std::size_t right) {
  constexpr double reach = 23;
  const Point rim_of_left = layout.boxes[left] + Point{width_of(panel.boxes[left]) / 2, 0};
  const double x = (rim_of_left.x + layout.boxes[right].x - width_of(panel.boxes[right]) / 2) / 2;
  double top = rim_of_left.y - reach;
  double blocked = -std::numeric_limits<double>::infinity();
  for (std::size_t number = 0; number < panel.boxes.size(); ++number) {
    const Box& box = panel.boxes[number];
    const Point at = layout.boxes[number];
    if (const bool is_left = box.cpu == panel.boxes[left].cpu; is_left || box.cpu == panel.boxes[right].cpu) {
      top = std::min(top, at.y - reach);
      blocked = (is_left ? x - at.x : at.x - x) < width_of(box) / 2 ? std::max(blocked, at.y + reach) : blocked;
    }
  }
  return straight({x, std::clamp(blocked, top, rim_of_left.y - reach)}, {x, rim_of_left.y + reach});
}

void add_socket_boundaries(const Panel& panel, PanelLayout& layout) {
  std::map<double, std::size_t> in_order;
  for (std::size_t box = 0; box < panel.boxes.size(); ++box) {
    if (panel.boxes[box].row == accelerator_row && panel.boxes[box].cpu) {
      in_order[layout.boxes[box].x] = box;
    }
  }
  std::size_t left = in_order.empty() ? 0 : in_order.begin()->second;
  for (const auto& [x, right] : in_order) {
    if (panel.boxes[left].frame == panel.boxes[right].frame && panel.boxes[left].cpu != panel.boxes[right].cpu) {
      layout.socket_boundaries.push_back(socket_boundary(panel, layout, left, right));
    }
    left = right;
  }
}

Area bounds_of(const Panel& panel, const PanelLayout& layout) {
  Area bounds{layout.boxes.front(), layout.boxes.front()};
  const auto include = [&](Point centre, Point half) {
    bounds.low = {std::min(bounds.low.x, centre.x - half.x), std::min(bounds.low.y, centre.y - half.y)};
    bounds.high = {std::max(bounds.high.x, centre.x + half.x), std::max(bounds.high.y, centre.y + half.y)};
  };
  for (std::size_t box = 0; box < panel.boxes.size(); ++box) {
    include(layout.boxes[box], Point{width_of(panel.boxes[box]), height_of(panel.boxes[box])} * 0.5);
  }
  for (const Area& frame : layout.frames) {
    include(frame.low, {});
    include(frame.high, {});
  }
  for (std::size_t number = 0; number < panel.lines.size(); ++number) {
    for (const Curve& curve : layout.lines[number].curves) {
      for (auto piece = curve.begin(); curve.end() - piece >= 4; piece += 3) {
        include(piece[0], {});
        include(midpoint({piece, piece + 4}), {});
        include(piece[3], {});
      }
    }
    if (const std::string& label = panel.lines[number].label; !label.empty()) {
      include(layout.lines[number].label, {text_width(label, small_size) / 2, small_size / 2});
    }
  }
  return bounds;
}

}  // namespace

PanelLayout lay_out(const Panel& panel) {
  PanelLayout layout;
  if (panel.arrangement == Arrangement::rows) {
    layout = RowsLayout(panel).lay_out();
    add_socket_boundaries(panel, layout);
  } else {
    const bool is_grid = panel.arrangement == Arrangement::grid;
    const auto positions = panel.arrangement == Arrangement::circle ? circle_positions : free_positions;
    layout.boxes = is_grid ? grid_positions(panel) : positions(panel);
    const std::vector<int> strands = strands_of(panel);
    for (std::size_t line = 0; line < panel.lines.size(); ++line) {
      layout.lines.push_back((is_grid ? grid_line : chord)(panel, layout, panel.lines[line], strands[line]));
    }
  }
  layout.bounds = bounds_of(panel, layout);
  return layout;
}

}  // namespace topoplan::write::picture
