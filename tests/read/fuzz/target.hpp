#pragma once

#include <cstddef>
#include <cstdint>

/// Gives the bytes to every reader. Only an Error is a proper refusal: anything else that is thrown gets out.
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer fixes the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);
