#include "topoplan/units.hpp"

#include "module.hpp"

namespace topoplan::python {
namespace {

Output call_parse_bytes(const Input& in) { return in["text"].as<Bytes>(); }
Output call_parse_bandwidth(const Input& in) { return in["text"].as<Bandwidth>(); }
Output call_parse_duration(const Input& in) { return in["text"].as<Duration>(); }
Output call_format_bytes(const Input& in) { return to_string(in["size"].as<Bytes>()); }
Output call_format_duration(const Input& in) { return to_string(in["time"].as<Duration>()); }

}  // namespace

void bind_units(nb::module_& module) {
  define(module, {{"parse_bytes", call_parse_bytes},
                  {"parse_bandwidth", call_parse_bandwidth},
                  {"parse_duration", call_parse_duration},
                  {"format_bytes", call_format_bytes},
                  {"format_duration", call_format_duration}});
}

}  // namespace topoplan::python
