// The GPU models that a paste names outside its tables: in another tool's output, or in the writer's own words.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/hardware.hpp"

namespace topoplan::read {

struct NamedGpu {
  hardware::GpuModel model;
  std::string words;  ///< As written, such as "H100 80GB HBM3".
  std::size_t line = 0;
  bool branded = false;  ///< It follows the maker's name, as in a tool's output. A bare "H100" may be prose.
};

/// Each spelling once, in the text's order.
std::vector<NamedGpu> gpus_named_in(std::string_view text, NodeKind kind);

/// The model that all the branded names have or, without any, all the bare ones. Nothing if they differ.
std::optional<NamedGpu> agreed_gpu(std::vector<NamedGpu> named);

}  // namespace topoplan::read
