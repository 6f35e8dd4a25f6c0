#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "topoplan/presets.hpp"
#include "topoplan/topology.hpp"

namespace topoplan {

inline Topology builtin(std::string_view name) { return builtin_topology(name).value(); }

/// gpu0, gpu1, ... without links.
inline Topology loose_gpus(std::size_t count) {
  Topology topology;
  for (std::size_t gpu = 0; gpu < count; ++gpu) {
    topology.add_node({.id = "gpu" + std::to_string(gpu), .kind = NodeKind::cuda});
  }
  return topology;
}

template <typename Action>
testing::AssertionResult is_refused(Action action, std::string_view cause) {
  try {
    action();
  } catch (const Error& error) {
    return testing::AssertionResult(std::string_view(error.what()).find(cause) != std::string_view::npos)
           << "the message is: " << error.what();
  }
  return testing::AssertionFailure() << "it was accepted";
}

#define EXPECT_REFUSED(expression, cause) EXPECT_TRUE(is_refused([&] { static_cast<void>(expression); }, cause))

}  // namespace topoplan
