#include "fuzz/target.hpp"

#include <cstdio>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include "topoplan/io.hpp"
#include "topoplan/mesh.hpp"
#include "topoplan/presets.hpp"
#include "topoplan/schedule.hpp"

namespace topoplan {
namespace {

template <typename Read>
auto unless_refused(Read read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// Whatever is accepted must survive being saved, unless its names are not UTF-8, which saving refuses.
void try_topology(std::string_view text, const LoadOptions& options) {
  const auto topology = unless_refused([&] { return parse_topology(text, options); });
  const auto saved = topology ? unless_refused([&] { return to_json(*topology); }) : std::nullopt;
  if (saved && parse_topology(*saved) != *topology) {
    throw std::logic_error("the topology changed when it was saved and read again");
  }
}

void try_schedule(std::string_view text) {
  static const Topology ring = *builtin_topology("ring:4");
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::tmpfile(), std::fclose);
  if (!file || std::fwrite(text.data(), 1, text.size(), file.get()) != text.size() ||
      std::fseek(file.get(), 0, SEEK_SET) != 0) {
    throw std::runtime_error("cannot write a temporary file");
  }
  unless_refused([&] { return verify_file(ring, "/dev/fd/" + std::to_string(fileno(file.get()))); });
}

}  // namespace
}  // namespace topoplan

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer fixes the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace topoplan;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  try_topology(text, {});
  if (size % 4 == 0) {
    try_topology(text, {.gpu = "A100", .pcie_generation = 3, .nvlink = NvlinkWiring::switched});
  }
  if (text.find("topoplan-schedule") != std::string_view::npos) {
    try_schedule(text);
  }
  unless_refused([&] { return parse_bytes(text); });
  unless_refused([&] { return parse_bandwidth(text); });
  unless_refused([&] { return parse_duration(text); });
  unless_refused([&] { return parse_cores(text); });
  return 0;
}
