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
    return html(R"(<ul class="legend">{}</ul>)", keys);
  }

 private:
  std::set<double> rates_;
};

Html heat_cell(const std::optional<Bandwidth>& rate, const Shading& shading) {
  if (!rate || *rate == Bandwidth()) {
    return rate ? html(R"(<td class="void" title="no route">–)") : html(R"(<td class="void" title="unknown">?)");
  }
  return html(R"(<td style="{}">{})", shading.style(rate->bytes_per_second()), gigabytes(*rate));
}

Html sample_note(const Study& study, const Matrix& matrix) {
  if (matrix.devices.size() == study.ranks.size()) {
    return {};
  }
  if (study.hosts == 1) {
    return html(" These are the first {} of {} ranks.", matrix.devices.size(), study.ranks.size());
  }
  const std::string sorts = matrix.sorts_left_out > 0
                                ? fmt::format("{} with other links are not among them",
                                              words::counted(matrix.sorts_left_out, "more sort") + " of host")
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
    head += html("<th><span>{}</span>", name);
    rows += html("<tr><th>{}", name);
    for (std::size_t column = 0; column < matrix.devices.size(); ++column) {
      const std::optional<Bandwidth>& rate = matrix.bandwidth[row][column];
      rows += row == column ? html("<td>") : heat_cell(rate, shading);
      any_void = any_void || rate.value_or(Bandwidth()) == Bandwidth();
    }
  }
  const bool short_names = std::ranges::all_of(
      matrix.devices, [&](NodeIndex device) { return study.topology.nodes()[device].id.size() <= 5; });
  return html(R"(<p class="note">GB/s from the row's device to the column's, on the widest route that no other device )"
              R"(has to relay, with nothing else running.{}{}</p><div class="wide"><table class="heat {} {}">)"
              "<thead><tr><td>{}<tbody>{}</table></div>{}",
              any_void ? " A dash is a pair with no such route, and ? one whose rate is unknown." : "",
              sample_note(study, matrix), matrix.devices.size() > 16 ? "dense" : "",
              short_names && matrix.devices.size() <= 16 ? "" : "turned", head, rows, shading.legend());
}

}  // namespace topoplan::write::reporting
