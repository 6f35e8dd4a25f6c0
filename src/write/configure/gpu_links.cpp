#include "write/configure/gpu_links.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <utility>

namespace topoplan::write::configure {

bool differ(Bandwidth a, Bandwidth b, double by) {
  return std::abs(a.bytes_per_second() - b.bytes_per_second()) > by * b.bytes_per_second();
}

std::optional<int> lanes_of(const Link& link, const hardware::GpuModel& model) {
  if (model.kind == NodeKind::cuda && model.nvlinks == 0) {
    return std::nullopt;
  }
  const Bandwidth lane =
      (model.kind == NodeKind::cuda ? hardware::nvlink(model, 1) : hardware::xgmi(model)).bandwidth.value();
  // Drivers report NVLink's line rate, 6% above ours.
  if (!link.bandwidth || !differ(*link.bandwidth, lane * link.count, 0.07)) {
    return link.count;
  }
  const double lanes = std::round(link.bandwidth->bytes_per_second() / lane.bytes_per_second());
  const bool whole = lanes <= 1000 && !differ(*link.bandwidth, lane * lanes, 0.01);
  return whole ? std::optional(static_cast<int>(lanes)) : std::nullopt;
}

std::optional<hardware::GpuModel> model_with(const Link& link, NodeKind kind) {
  std::optional<hardware::GpuModel> best;
  for (const hardware::GpuModel& model : hardware::gpu_models()) {
    const bool fits =
        model.kind == kind && (!link.generation || link.generation == model.nvlink_generation) && lanes_of(link, model);
    if (fits && (!best || std::pair(model.nvlinks, lanes_of(link, model) == link.count) >
                              std::pair(best->nvlinks, lanes_of(link, *best) == link.count))) {
      best = model;
    }
  }
  return best;
}

std::string architecture_attribute(const hardware::GpuModel& model) {
  if (model.compute_capability > 0) {
    return fmt::format(R"( sm="{}")", model.compute_capability);
  }
  constexpr auto series = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"MI50", "gfx906"}, {"MI100", "gfx908"}, {"MI2", "gfx90a"}, {"MI35", "gfx950"}, {"MI3", "gfx942"}});
  for (const auto& [start, architecture] : series) {
    if (model.name.starts_with(start)) {
      return fmt::format(R"( gcn="{}")", architecture);
    }
  }
  return {};
}

}  // namespace topoplan::write::configure
