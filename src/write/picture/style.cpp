#include "write/picture/style.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "model/spellings.hpp"
#include "write/picture/labels.hpp"

namespace topoplan::write::picture {
namespace {

constexpr double thinnest = 1.4;
constexpr double thickest = 7;
constexpr double longest_step = 1.25;  ///< In doublings.
constexpr std::ptrdiff_t most_rates_listed = 5;

/// In the order of LinkKind.
constexpr auto link_colours = std::to_array<std::string_view>(
    {"#3f9b2f", "#7c8aa0", "#0d9488", "#0891b2", "#7c3aed", "#a16207", "#2563eb", "#44403c", "#a8a29e"});

double doublings(Bandwidth rate) { return std::log2(std::clamp(rate.bytes_per_second(), 1.0, 1e30)); }

}  // namespace

Style node_style(NodeKind kind) {
  switch (kind) {
    case NodeKind::cpu:
      return {"CPU", "#b7791f", "#fef3c7"};
    case NodeKind::nic:
      return {"NIC", "#2563eb", "#dbeafe"};
    case NodeKind::switch_:
      return {"switch", "#64748b", "#e9eef5"};
    default:
      return {"accelerator", "#2f7d24", "#dcf5d3"};
  }
}

Style link_style(LinkKind kind) { return {title_of(kind), link_colours.at(static_cast<std::size_t>(kind))}; }

Style style_of(const Box& box) { return box.pale ? Style{"not a rank", "#b6bfcc", "#ffffff"} : node_style(box.kind); }

std::vector<Style> box_styles(const Sketch& sketch) {
  std::vector<Style> styles;
  for (const Panel& panel : sketch.panels) {
    for (const Box& box : panel.boxes) {
      if (std::ranges::count(styles, style_of(box).name, &Style::name) == 0) {
        styles.push_back(style_of(box));
      }
    }
  }
  return styles;
}

double width_of(const Box& box) {
  return std::ceil(std::max({text_width(box.title, title_size) * 1.08, text_width(box.subtitle, small_size), 34.0})) +
         14;
}

double height_of(const Box& box) { return box.subtitle.empty() ? 26 : 34; }

Pens::Pens(const Sketch& sketch) {
  for (const Panel& panel : sketch.panels) {
    for (const Line& line : panel.lines) {
      sorts_.push_back(line.sort);
      sorts_.back().directed = false;
      any_marked_ = any_marked_ || line.marked;
      if (line.sort.fastest) {
        widths_[*line.sort.fastest] = 0;
      }
    }
  }
  std::ranges::sort(sorts_, [](const LinkSort& a, const LinkSort& b) {
    return std::tie(a.kind, a.status, b.fastest, a.damaged) < std::tie(b.kind, b.status, a.fastest, b.damaged);
  });
  sorts_.erase(std::unique(sorts_.begin(), sorts_.end()), sorts_.end());
  double steps = 0;
  std::optional<Bandwidth> slower;
  for (auto& [rate, width] : widths_) {
    width = steps += std::min(longest_step, doublings(rate) - doublings(slower.value_or(rate)));
    slower = rate;
  }
  // Where rates hardly differ, the fastest is still one step wide.
  const double span = std::max(steps, 1.0);
  for (auto& [rate, width] : widths_) {
    width = thinnest + (width + span - steps) * std::min(1.8, (thickest - thinnest) / span);
  }
}

Pen Pens::of(const LinkSort& sort) const {
  const std::string_view colour = sort.damaged ? damage_colour : link_style(sort.kind).stroke;
  if (sort.status != LinkStatus::active) {
    return {colour, sort.damaged ? 2.4 : thinnest, Dashes::dashed};
  }
  if (!sort.fastest) {
    return {colour, 2, Dashes::dotted};
  }
  return {colour, widths_.at(*sort.fastest)};
}

std::vector<LegendEntry> Pens::legend() const {
  std::vector<LegendEntry> entries;
  for (const LinkSort& sort : sorts_) {
    const auto rated = [&](const LinkSort& other) { return other.kind == sort.kind && other.fastest.has_value(); };
    const bool extreme =
        &sort == &*std::ranges::find_if(sorts_, [&](const LinkSort& other) { return other.kind == sort.kind; }) ||
        &sort == &sorts_.back() || !rated(*(&sort + 1));
    if (extreme || sort.damaged || std::ranges::count_if(sorts_, rated) <= most_rates_listed) {
      entries.push_back(
          {fmt::format("{}, {}{}", title_of(sort.kind), rate_of(sort), sort.damaged ? " (damaged)" : ""), of(sort)});
    }
  }
  if (any_marked_) {
    entries.push_back({"bottleneck", {bottleneck_colour, thickest}});
  }
  return entries;
}

}  // namespace topoplan::write::picture
