// NCCL's topology file gives NVLink and xGMI as counts of links, whose rate follows from the GPU's model.
#pragma once

#include <optional>
#include <string>

#include "model/hardware.hpp"
#include "topoplan/topology.hpp"

namespace topoplan::write::configure {

/// Whether `a` is further from `b` than that share of `b`.
bool differ(Bandwidth a, Bandwidth b, double by);

/// Nothing unless the link is a whole number of the model's.
std::optional<int> lanes_of(const Link& link, const hardware::GpuModel& model);

/// Of the models that could have this link, the one with the most links.
std::optional<hardware::GpuModel> model_with(const Link& link, NodeKind kind);

/// NCCL's ` sm="90"` or RCCL's ` gcn="gfx942"`, by which they tell the model. Empty if it is not known.
std::string architecture_attribute(const hardware::GpuModel& model);

}  // namespace topoplan::write::configure
