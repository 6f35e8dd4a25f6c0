#include "topoplan/mesh.hpp"

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/print_result.hpp"

namespace topoplan::cli {
namespace {

void print_mesh(const Mesh& mesh) {
  print_table({{"Instance", mesh.family + (mesh.size == "unknown" ? "" : " " + mesh.size)},
               {"Cores", fmt::format("{} {}, {} a chip", mesh.placements.size(), mesh.lnc == 2 ? "logical" : "physical",
                                     mesh.cores_per_chip)},
               {"Chips", fmt::format("{}, {}", mesh.chips, mesh.chips == 1 ? "alone" : mesh.inter_chip)}});
  Table axes{{"Axis", "Size", "Geometry", "Wired"}};
  for (const MeshAxis& axis : mesh.axes) {
    axes.push_back({axis.fabric, std::to_string(axis.size), axis.geometry, axis.wired ? "yes" : "no"});
  }
  print_line();
  print_table(axes, "<><");
  const std::size_t shown = room_for(mesh.chips, 16);
  Table chips{{"Chip", "Core ids"}};
  for (const CorePlacement& place : std::span(mesh.placements).first(shown * mesh.cores_per_chip)) {
    if (const std::string chip = std::to_string(place.chip); chips.back().front() != chip) {
      chips.push_back({chip, ""});
    }
    chips.back().back() += fmt::format("{} ", place.nc_id);
  }
  print_line();
  print_table(chips, "><");
  print_rest(mesh.chips, shown, "chip");
}

Status run_mesh(const Arguments& arguments) {
  const MeshOptions options{.lnc = arguments.find("--lnc", parse_count),
                            .cores_per_chip = arguments.find("--cores-per-chip", parse_count)};
  const std::string& instance = arguments.text("INSTANCE");
  const auto cores = arguments.find("--cores", parse_cores);
  const Mesh result = cores ? mesh(instance, *cores, options) : visible_mesh(instance, options);
  for (const std::string& warning : result.warnings) {
    print_note(warning);
  }
  arguments.json() ? print_result({}, result) : print_mesh(result);
  return Status::done;
}

}  // namespace

Command mesh_command() {
  return {.name = "mesh",
          .summary = "Lay out AWS NeuronCores as the mesh that a program shards over",
          .examples = {"topoplan mesh trn2.48xlarge --cores 0-63 --lnc 2"},
          .parameters =
              {
                  {"INSTANCE", "An instance type, a file from neuron-ls, - for standard input, or local"},
                  {"--cores", "The visible cores, such as 0-7,16-23 (default NEURON_RT_VISIBLE_CORES, else all listed)",
                   "LIST"},
                  {"--lnc", "2 if each id is a logical core made of two, 1 if it is a physical one", "N"},
                  {"--cores-per-chip", "The physical cores on a chip of an unknown family", "N"},
              },
          .run = run_mesh};
}

}  // namespace topoplan::cli
