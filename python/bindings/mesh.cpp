#include "topoplan/mesh.hpp"

#include "module.hpp"

namespace topoplan::python {
namespace {

Output mesh_axis_output(const MeshAxis& axis) {
  return record("MeshAxis",
                {{"fabric", axis.fabric}, {"size", axis.size}, {"geometry", axis.geometry}, {"wired", axis.wired}});
}

Output core_output(const CorePlacement& core) {
  return record("CorePlacement",
                {{"input_index", core.input_index}, {"nc_id", core.nc_id}, {"chip", core.chip}, {"core", core.core}});
}

Output call_mesh(const Input& in) {
  const std::string instance = in["instance"].as<std::filesystem::path>();
  const auto cores =
      in["cores"].is_text() ? in["cores"].parsed(parse_cores) : in["cores"].as<std::optional<std::vector<int>>>();
  MeshOptions options;
  in["lnc"].into(options.lnc);
  in["cores_per_chip"].into(options.cores_per_chip);
  const Mesh found =
      without_gil([&] { return cores ? mesh(instance, *cores, options) : visible_mesh(instance, options); });
  return record("Mesh", {{"family", found.family},
                         {"size", found.size},
                         {"chips", found.chips},
                         {"cores_per_chip", found.cores_per_chip},
                         {"lnc", found.lnc},
                         {"inter_chip", found.inter_chip},
                         {"axes", list_of(found.axes, mesh_axis_output)},
                         {"placements", list_of(found.placements, core_output)},
                         {"warnings", found.warnings}});
}

}  // namespace

void bind_mesh(nb::module_& module) { define(module, {{"mesh", call_mesh}}); }

}  // namespace topoplan::python
