#include <algorithm>
#include <cmath>
#include <set>

#include "base/words.hpp"
#include "write/report/sections.hpp"

namespace topoplan::write::reporting {
namespace {

/// Shades by the logarithm of the rate, over at least a factor of four, so that small differences look small.
class Shading {
 public:
  explicit Shading(const BandwidthMatrix& matrix) {
    for (std::size_t row = 0; row < matrix.size(); ++row) {
      for (std::size_t column = 0; column < matrix.size(); ++column) {
        const Bandwidth rate = matrix[row][column].value_or(Bandwidth());
        if (row != column && rate > Bandwidth()) {
          rates_.insert(rate.bytes_per_second());
        }
      }
    }
  }

  [[nodiscard]] Html style(double rate) const {
    const double highest = *rates_.rbegin();
    const double paleness = std::log(highest / rate) / std::log(std::max(highest / *rates_.begin(), 4.0));
    return html("background:hsl(208,62%,{:.0f}%){}", 32 + 60 * paleness, paleness < 0.3 ? ";color:#fff" : "");
  }

  [[nodiscard]] Html legend() const {
    constexpr std::size_t most_keys = 8;
    Html keys;
    std::size_t place = 0;
    for (const double rate : rates_) {
      if (place % (1 + rates_.size() / most_keys) == 0 || place + 1 == rates_.size()) {
        keys += html(R"(<li><i class="box" style="{}"></i>{}</li>)", style(rate), Bandwidth(rate));
      }
      ++place;
    }
    return keys;
  }

 private:
  std::set<double> rates_;
};

std::string_view class_of(Boundary boundary) {
  return boundary == Boundary::host ? "host" : boundary == Boundary::socket ? "socket" : "";
}

Html heat_cell(const Matrix& matrix, std::size_t row, std::size_t column, const Shading& shading) {
  const std::optional<Bandwidth>& rate = matrix.bandwidth[row][column];
  const bool damaged = rate && matrix.if_repaired[row][column] > rate;
  const std::string marks = fmt::format("{}{}", class_of(matrix.boundaries[column]), damaged ? " damaged" : "");
  if (row == column) {
    return html(R"(<td class="{}">)", marks);
  }
  if (!rate || *rate == Bandwidth()) {
    return html(R"(<td class="void {}" title="{}">{})", marks, rate ? "no route" : "unknown", rate ? "–" : "?");
  }
  return html(R"(<td class="{}" style="{}">{})", marks, shading.style(rate->bytes_per_second()), gigabytes(*rate));
}

Html marks_legend(const Study& study, const Matrix& matrix) {
  Html keys;
  for (const auto& [boundary, name] :
       {std::pair(Boundary::socket, "socket (NUMA)"), std::pair(Boundary::host, "host")}) {
    if (std::ranges::count(matrix.boundaries, boundary) > 0) {
      keys += html(R"(<li><i class="{}"></i>{} boundary</li>)", class_of(boundary), name);
    }
  }
  if (!study.damaged.empty()) {
    keys +=
        html(R"(<li><i class="box damaged"></i>slowed by a damaged link; a red name has one on its way to its peers )"
             "or on its NIC</li>");
  }
  return keys;
}

Html sample_note(const Study& study, const Matrix& matrix) {
  if (matrix.devices.size() == study.ranks.size()) {
    return {};
  }
  if (study.hosts == 1) {
    return html(" These are {} of {} ranks.", matrix.devices.size(), study.ranks.size());
  }
  const std::string sorts = matrix.sorts_left_out > 0
                                ? fmt::format("{} with other links are not among them",
                                              words::counted(matrix.sorts_left_out, "more kind") + " of host")
                                : "every other host has the same kinds and rates of link as one of them";
  return html(" These are {} of {} ranks, on {} of {} hosts; {}.", matrix.devices.size(), study.ranks.size(),
              matrix.hosts, study.hosts, sorts);
}

}  // namespace

Html heat_map_section(const Study& study) {
  if (!study.matrix.value) {
    return absence("matrix", study.matrix.obstacle);
  }
  const Matrix& matrix = *study.matrix.value;
  const Shading shading(matrix.bandwidth);
  Html head;
  Html rows;
  bool any_void = false;
  for (std::size_t row = 0; row < matrix.devices.size(); ++row) {
    const std::string name = shortened(study.topology.nodes()[matrix.devices[row]].id, 28);
    const char* mark = matrix.near_damage[row] ? "damaged" : "";
    head += html(R"(<th class="{}"><span>{}</span>)", mark, name);
    rows += html(R"(<tr class="{}"><th class="{}">{})", class_of(matrix.boundaries[row]), mark, name);
    for (std::size_t column = 0; column < matrix.devices.size(); ++column) {
      rows += heat_cell(matrix, row, column, shading);
      any_void = any_void || matrix.bandwidth[row][column].value_or(Bandwidth()) == Bandwidth();
    }
  }
  const bool short_names = std::ranges::all_of(
      matrix.devices, [&](NodeIndex device) { return study.topology.nodes()[device].id.size() <= 5; });
  return html(
      R"(<p class="note">GB/s from the row's device to the column's, on the fastest route with no other device )"
      R"(as a relay and no other traffic.{}{}</p><div class="wide"><table class="heat {} {}">)"
      R"(<thead><tr><td>{}<tbody>{}</table></div><ul class="legend">{}{}</ul>)",
      any_void ? " A dash is a pair with no such route, and ? one whose rate is unknown." : "",
      sample_note(study, matrix), matrix.devices.size() > 16 ? "dense" : "",
      short_names && matrix.devices.size() <= 16 ? "" : "turned", head, rows, shading.legend(),
      marks_legend(study, matrix));
}

}  // namespace topoplan::write::reporting
