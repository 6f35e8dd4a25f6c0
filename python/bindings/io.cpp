#include "topoplan/io.hpp"

#include <array>

#include "module.hpp"

namespace topoplan::python {
namespace {

LoadOptions load_options_in(const Input& in) {
  LoadOptions options{.gpu = in["gpu"].text_or_empty(), .topology_name = in["topology_name"].text_or_empty()};
  in["pcie_generation"].into(options.pcie_generation);
  in["network_bandwidth"].into(options.network_bandwidth);
  if (in["nvlink"].given()) {
    options.nvlink = NvlinkWiring(in["nvlink"].one_of(std::to_array<std::string_view>({"direct", "switched"})));
  }
  return options;
}

Output call_load_combined(const Input& in) {
  Sources sources;
  in["names"].for_each([&](const Input& name) { sources.names.push_back(name.as<std::filesystem::path>()); });
  if (sources.names.empty()) {
    in["names"].refuse_value("at least one source");
  }
  in["hosts"].into(sources.hosts);
  in["nvlink_domains"].into(sources.nvlink_domains);
  const LoadOptions options = load_options_in(in);
  return topology_output(without_gil([&] { return load_combined(sources, options); }));
}

Output call_parse_topology(const Input& in) {
  const auto text = in["text"].text_or_bytes();
  const LoadOptions options = load_options_in(in);
  return topology_output(without_gil([&] { return parse_topology(text, options); }));
}

Output call_to_json(const Input& in) {
  const Snapshot topology(in["topology"]);
  return without_gil([&] { return to_json(*topology); });
}

Output call_save(const Input& in) {
  const Snapshot topology(in["topology"]);
  const std::string path = in["file"].as<std::filesystem::path>();
  without_gil([&] { save(*topology, path); });
  return std::nullopt;
}

}  // namespace

void bind_io(nb::module_& module) {
  define(module, {{"load_combined", call_load_combined},
                  {"parse_topology", call_parse_topology},
                  {"to_json", call_to_json},
                  {"save", call_save}});
}

}  // namespace topoplan::python
