#include <fmt/format.h>

#include <array>
#include <map>

#include "write/picture/style.hpp"
#include "write/picture/writers.hpp"

namespace topoplan::write::picture {
namespace {

/// For between quotes. Graphviz gives meanings to backslashes and to HTML's entities there.
std::string dot_escaped(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    result += letter == '\\' || letter == '"' ? "\\" : "";
    result += letter;
    result += letter == '&' ? "amp;" : "";
  }
  return result;
}

std::string pen_attributes(const Pen& pen, bool marked) {
  constexpr std::array styles{"solid", "dotted", "dashed"};
  return fmt::format(R"(color="{}", penwidth={:.1f}, style={})", marked ? bottleneck_colour : pen.colour, pen.width,
                     styles.at(static_cast<std::size_t>(pen.dashes)));
}

/// Boxes are named by number, since one may stand for many nodes.
std::string dot_boxes(const Panel& panel, std::size_t first, std::optional<std::size_t> frame,
                      std::string_view indent) {
  std::string text;
  std::map<std::pair<int, int>, std::string> rows;
  for (std::size_t number = 0; number < panel.boxes.size(); ++number) {
    if (const Box& box = panel.boxes[number]; box.frame == frame) {
      text += fmt::format("{}n{} [label=\"{}{}{}\", color=\"{}\", fillcolor=\"{}\"{}];\n", indent, first + number,
                          dot_escaped(box.title), box.subtitle.empty() ? "" : "\\n", dot_escaped(box.subtitle),
                          style_of(box).stroke, style_of(box).fill, box.count > 1 ? ", peripheries=2" : "");
      rows[{box.slice, box.row}] += fmt::format(" n{};", first + number);
    }
  }
  if (panel.arrangement == Arrangement::rows || panel.arrangement == Arrangement::grid) {
    for (const auto& [row, names] : rows) {
      text += fmt::format("{}{{rank=same;{}}}\n", indent, names);
    }
  }
  return text;
}

std::string dot_cluster(std::string_view name, std::string_view title, std::string_view members) {
  return fmt::format("  subgraph cluster_{} {{\n    label=\"{}\";\n{}  }}\n", name, dot_escaped(title), members);
}

std::string dot_lines(const Panel& panel, std::size_t first, const Pens& pens) {
  std::string text;
  for (const Line& line : panel.lines) {
    const bool upwards = panel.boxes[line.from].row > panel.boxes[line.to].row;
    text += fmt::format("  n{} -- n{} [{}", first + (upwards ? line.to : line.from),
                        first + (upwards ? line.from : line.to),
                        pen_attributes(pens.of(line.sort), line.marked && !line.sort.damaged));
    text += line.sort.directed ? fmt::format(", dir={}", upwards ? "back" : "forward") : "";
    text += line.label.empty() ? "" : fmt::format(R"(, label="{}")", dot_escaped(line.label));
    text += "];\n";
  }
  return text;
}

/// A table in the graph's label, which holds none of the user's text.
std::string dot_legend(const Sketch& sketch, const Pens& pens) {
  std::string rows;
  const auto add = [&](std::string_view colour, double height, std::string_view words) {
    rows += fmt::format(
        R"(    <tr><td bgcolor="{}" width="24" height="{:.0f}" fixedsize="true"></td><td align="left">{}</td></tr>)"
        "\n",
        colour, height + 1, words);
  };
  for (const LegendEntry& entry : pens.legend()) {
    add(entry.pen.colour, entry.pen.width, entry.text);
  }
  for (const Style& style : box_styles(sketch)) {
    add(style.fill, 10, style.name);
  }
  return rows.empty()
             ? ""
             : fmt::format("  label=<<table border=\"0\" cellpadding=\"0\" cellspacing=\"3\">\n{}  </table>>;\n", rows);
}

}  // namespace

std::string write_dot(const Sketch& sketch) {
  const Pens pens(sketch);
  std::string text = fmt::format(
      "// {}\ngraph topology {{\n"
      "  newrank=true;\n"
      "  graph [fontname=Helvetica, fontsize={}, labeljust=l, labelloc=b, style=\"rounded,filled\", color=\"{}\", "
      "fillcolor=\"{}\"];\n"
      "  node [fontname=Helvetica, fontsize={}, shape=box, style=\"rounded,filled\"];\n"
      "  edge [fontname=Helvetica, fontsize={}];\n",
      sketch.summary, title_size, frame_edge, frame_fill, title_size, small_size);
  std::size_t first = 0;
  for (const Panel& panel : sketch.panels) {
    for (std::size_t frame = 0; frame < panel.frames.size(); ++frame) {
      text +=
          dot_cluster(fmt::format("host{}", frame), panel.frames[frame].title, dot_boxes(panel, first, frame, "    "));
    }
    text += panel.caption.empty() ? dot_boxes(panel, first, std::nullopt, "  ")
                                  : dot_cluster(fmt::format("fabric{}", first), panel.caption,
                                                dot_boxes(panel, first, std::nullopt, "    "));
    text += dot_lines(panel, first, pens);
    first += panel.boxes.size();
  }
  return text + dot_legend(sketch, pens) + "}\n";
}

}  // namespace topoplan::write::picture
