#include "write/report/chart.hpp"

#include <algorithm>
#include <cmath>

namespace topoplan::write::reporting {
namespace {

double doublings(Bytes size) { return std::log2(static_cast<double>(size.count())); }

class Axes {
 public:
  explicit Axes(const Scale& scale)
      : left_(std::floor(doublings(scale.smallest))),
        right_(std::max(doublings(scale.largest), left_ + 1)),
        step_(round_step(scale.highest > Bandwidth() ? scale.highest.bytes_per_second() : 1e9)),
        steps_(static_cast<int>(scale.highest.bytes_per_second() * 1.02 / step_) + 1) {}

  [[nodiscard]] double x(Bytes size) const { return 100 * (doublings(size) - left_) / (right_ - left_); }
  [[nodiscard]] double y(Bandwidth rate) const { return 100 - 100 * rate.bytes_per_second() / (step_ * steps_); }

  [[nodiscard]] Html grid() const {
    Html out;
    for (int step = 0; step <= steps_; ++step) {
      const Bandwidth rate(step * step_);
      out += html(R"(<line x2="100%" y1="{0:.2f}%" y2="{0:.2f}%"/><text class="y" x="-8" y="{0:.2f}%">{1}</text>)",
                  y(rate), gigabytes(rate));
    }
    const int stride = right_ - left_ > 34 ? 10 : right_ - left_ > 10 ? 5 : right_ - left_ > 5 ? 2 : 1;
    for (int power = 0; power < 64 && power <= right_; power += stride) {
      const Bytes size(std::uint64_t{1} << static_cast<unsigned>(power));
      if (power >= left_) {
        out += html(R"(<line y2="100%" x1="{0:.2f}%" x2="{0:.2f}%"/><text x="{0:.2f}%" y="100%" dy="18">{1}</text>)",
                    x(size), size);
      }
    }
    return out;
  }

 private:
  double left_;
  double right_;
  double step_;
  int steps_;
};

Html trace_of(const Series& series, const Axes& axes) {
  Html corners;
  Html dots;
  for (const ChartPoint& point : series.points) {
    corners += html("{:.2f},{:.2f} ", axes.x(point.size), axes.y(point.rate));
    if (series.shape == Series::Shape::dotted_line) {
      dots += html(R"(<circle class="full" cx="{:.2f}%" cy="{:.2f}%" r="2.6"><title>{}, {}: {}</title></circle>)",
                   axes.x(point.size), axes.y(point.rate), series.name, point.size, point.rate);
    }
  }
  return html(
      R"(<g class="series {}"><svg viewBox="0 0 100 100" preserveAspectRatio="none"><{} points="{}"/></svg>{}</g>)",
      series.style, series.shape == Series::Shape::area ? "polygon" : "polyline", corners, dots);
}

}  // namespace

void Scale::include(const std::vector<Series>& all) {
  for (const Series& series : all) {
    for (const ChartPoint& point : series.points) {
      smallest = std::min(smallest, point.size);
      largest = std::max(largest, point.size);
      highest = std::max(highest, point.rate);
    }
  }
}

double round_step(double span) {
  const double power = std::pow(10, std::floor(std::log10(span / 6)));
  const double least = span / 6 / power;
  return power * (least <= 1 ? 1 : least <= 2 ? 2 : least <= 5 ? 5 : 10);
}

Html chart(const std::vector<Series>& all, const Scale& scale) {
  const Axes axes(scale);
  Html traces;
  Html legend;
  for (const Series& series : all) {
    traces += trace_of(series, axes);
  }
  for (auto series = all.rbegin(); series != all.rend(); ++series) {
    legend += html(R"(<li><i class="{}"></i>{}</li>)", series->style, series->name);
  }
  return html(R"(<div class="plot"><svg role="img" aria-label="Bus bandwidth against size"><g class="grid">)"
              R"(<text class="y" x="-8" y="-20">GB/s</text>{}</g>{}</svg></div><ul class="legend">{}</ul>)",
              axes.grid(), traces, legend);
}

}  // namespace topoplan::write::reporting
