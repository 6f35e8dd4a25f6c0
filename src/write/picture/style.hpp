// Colours, widths and sizes, which are the same in every format.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "write/picture/sketch.hpp"

namespace topoplan::write::picture {

inline constexpr double title_size = 12;
inline constexpr double small_size = 10;
inline constexpr std::string_view bottleneck_colour = "#cbc2fa";
inline constexpr std::string_view damage_colour = "#dc2626";  ///< Nothing else is red.
inline constexpr std::string_view frame_fill = "#f8fafc";
inline constexpr std::string_view frame_edge = "#cbd5e1";
inline constexpr std::string_view ink = "#0f172a";
inline constexpr std::string_view faint_ink = "#475569";

struct Style {
  std::string_view name;
  std::string_view stroke;
  std::string_view fill{};
};

Style node_style(NodeKind kind);
Style link_style(LinkKind kind);
Style style_of(const Box& box);
/// Those that the sketch uses, for its legend.
std::vector<Style> box_styles(const Sketch& sketch);

double width_of(const Box& box);
double height_of(const Box& box);

enum class Dashes : std::uint8_t { none, dotted, dashed };

struct Pen {
  std::string_view colour;
  double width = 0;
  Dashes dashes = Dashes::none;
};

inline constexpr Pen socket_pen{faint_ink, 1.2, Dashes::dashed};

struct LegendEntry {
  std::string text;
  Pen pen;
};

/// Widths grow with the logarithm of the rate. A wide gap between rates is shortened, so that one management port does
/// not make all other links look alike.
class Pens {
 public:
  explicit Pens(const Sketch& sketch);

  [[nodiscard]] Pen of(const LinkSort& sort) const;
  /// Every sort of line or, for a kind that has many rates, its fastest and its slowest. Then the bottleneck.
  [[nodiscard]] std::vector<LegendEntry> legend() const;

 private:
  std::vector<LinkSort> sorts_;
  std::map<Bandwidth, double> widths_;
  bool any_marked_ = false;
};

}  // namespace topoplan::write::picture
