// Bus bandwidth against size. Places are percentages, so the browser lays a chart out at any width with text of one
// size.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "write/report/html.hpp"

namespace topoplan::write::reporting {

struct ChartPoint {
  Bytes size;
  Bandwidth rate;
};

struct Series {
  enum class Shape : std::uint8_t { line, dotted_line, area };

  std::string name;
  std::string style;  ///< A class of the style sheet.
  Shape shape = Shape::line;
  std::vector<ChartPoint> points{};  ///< In the order of drawing.
};

/// What a chart spans. Charts that share one can be compared by eye.
struct Scale {
  Bytes smallest{UINT64_MAX};
  Bytes largest{};
  Bandwidth highest{};

  void include(const std::vector<Series>& all);
};

/// With its legend. Later series lie on top.
Html chart(const std::vector<Series>& all, const Scale& scale);

/// 1, 2 or 5 times a power of ten that cuts `span` into three to six parts.
double round_step(double span);

}  // namespace topoplan::write::reporting
