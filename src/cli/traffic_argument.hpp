// --traffic, which turns an alltoall into an uneven one.
#pragma once

#include <fmt/format.h>

#include "cli/shared_arguments.hpp"

namespace topoplan::cli {

inline Parameter traffic_parameter() {
  return {"--traffic", "For alltoall, in place of a size: a matrix of bytes, or a table of from,to,bytes", "FILE"};
}

inline Parameter size_unless_traffic_parameter() {
  Parameter size = size_parameter();
  size.optional = true;
  return size;
}

inline Parameter no_relays_parameter() { return {"--no-relays", "Let no device pass on the bytes of another"}; }

/// Whether --traffic takes the place of SIZE. Throws Error unless just one of them is given, or if one
/// of the `unsuited` options comes with --traffic.
inline bool has_traffic(const Arguments& arguments, std::initializer_list<const char*> unsuited) {
  if (!arguments.has("--traffic")) {
    if (!arguments.has("SIZE")) {
      throw Error("SIZE is required, such as 1GiB; an alltoall can have --traffic FILE instead");
    }
    if (arguments.has("--no-relays")) {
      throw Error("--no-relays needs --traffic");
    }
    return false;
  }
  if (parse_collective(arguments.text("COLLECTIVE")) != Collective::alltoall) {
    throw Error("--traffic is only for alltoall");
  }
  if (arguments.has("SIZE")) {
    throw Error("SIZE cannot go with --traffic, whose file has the sizes");
  }
  for (const char* option : unsuited) {
    if (arguments.has(option)) {
      throw Error(fmt::format("{} cannot go with --traffic", option));
    }
  }
  check_one_standard_input(arguments, "--traffic");
  return true;
}

}  // namespace topoplan::cli
