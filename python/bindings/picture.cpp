#include "topoplan/picture.hpp"

#include "module.hpp"
#include "shared.hpp"

namespace topoplan::python {
namespace {

Output picture_output(const Input& in, std::string (*draw)(const Topology&, const PictureOptions&)) {
  const Snapshot topology(in["topology"]);
  const auto link_in = [&](const Input& link) {
    return LimitingLink{topology.node(link["from_"]), topology.node(link["to"]), link["bandwidth"].as<Bandwidth>()};
  };
  const PictureOptions options{.ranks = topology.nodes(in["ranks"]), .bottleneck = in["bottleneck"].each(link_in)};
  return without_gil([&] { return draw(*topology, options); });
}

Output call_to_svg(const Input& in) { return picture_output(in, to_svg); }
Output call_to_dot(const Input& in) { return picture_output(in, to_dot); }

Output call_to_trace(const Input& in) {
  const Snapshot topology(in["topology"]);
  const Schedule schedule = schedule_in(in["schedule"], topology);
  const auto cost = in["message_cost"].as<Duration>();
  return without_gil([&] { return to_trace(*topology, schedule, cost); });
}

}  // namespace

void bind_picture(nb::module_& module) {
  define(module, {{"to_svg", call_to_svg}, {"to_dot", call_to_dot}, {"to_trace", call_to_trace}});
}

}  // namespace topoplan::python
