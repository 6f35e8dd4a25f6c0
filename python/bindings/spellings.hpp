// The words for the enumerations that the library does not parse, in the order of their values.
#pragma once

#include "model/spellings.hpp"
#include "topoplan/benchmark_log.hpp"
#include "topoplan/io.hpp"
#include "topoplan/place.hpp"
#include "topoplan/select.hpp"

namespace topoplan::python {

template <std::size_t Count>
using Words = std::array<std::string_view, Count>;

using model::spellings;
constexpr Words<2> spellings(NvlinkWiring /*any*/) { return {"direct", "switched"}; }
constexpr Words<2> spellings(PlaceObjective /*any*/) { return {"cost", "congestion"}; }
constexpr Words<2> spellings(GpuVendor /*any*/) { return {"nvidia", "amd"}; }
constexpr Words<3> spellings(BufferMode /*any*/) { return {"any", "in-place", "out-of-place"}; }
constexpr Words<3> spellings(LogMessage::Level /*any*/) { return {"info", "warning", "failure"}; }

template <class Enum>
concept Spelled = requires(Enum value) {
  spellings(value);
};

}  // namespace topoplan::python
