// Many collectives at once.
#include "model/device_names.hpp"
#include "module.hpp"

namespace topoplan::python {
namespace {

const JointPlan& joint_plan_in(const Input& in) { return nb::cast<const JointPlan&>(in["plan"].object()); }

std::vector<GroupRequest> groups_in(const Input& input, const Snapshot& topology) {
  const DeviceNames devices(*topology);
  return input.each([&](const Input& group) {
    group.require_instance(class_of<GroupRequest>());
    return GroupRequest{group["collective"].as<Collective>(), group["size"].as<Bytes>(),
                        group["ranks"].each([&](const Input& name) { return node_named(devices, name); }),
                        group["root"].as<std::size_t>()};
  });
}

}  // namespace

void bind_joint_plans(Module& module) {
  const nb::class_<JointPlan> held(module, "HeldJointPlan", nb::is_final());
  module.define("parse_groups", [](const Input& in) {
    return parse_groups(in["text"].as<std::string>(), in["ranks"].whole_number(Topology::max_nodes));
  });
  module.define("checked_call", [](const Input& in) {
    const std::string collective(to_string(in["collective"].as<Collective>()));
    return nb::make_tuple(nb::str(collective.c_str()), in["size"].as<Bytes>().count(), in["root"].as<std::size_t>());
  });
  module.define("plan_groups", [](const Snapshot& topology, const Input& in) {
    const std::vector<GroupRequest> groups = groups_in(in["groups"], topology);
    const PlanRequest settings = settings_in(in, {});
    const JointPlan joint = without_gil(plan_groups, *topology, groups, settings);
    const nb::object record = to_python(joint, *topology);
    set_fields(record, without_gil([&] { return NcclBaseline(*topology, groups, settings).compare(joint); }),
               *topology);
    return nb::make_tuple(record, joint);
  });
  module.define("joint_schedule", [](const Snapshot&, const Input& in) {
    const auto group = in["group"].as<std::size_t>();
    const auto ranks = in["ranks"].as<std::optional<std::vector<std::size_t>>>();
    return ranks ? without_gil(&JointPlan::share, joint_plan_in(in), group, *ranks)
                 : without_gil(&JointPlan::schedule, joint_plan_in(in), group);
  });
  module.define("joint_loads",
                [](const Snapshot&, const Input& in) { return without_gil(&JointPlan::loads, joint_plan_in(in)); });
}

}  // namespace topoplan::python
