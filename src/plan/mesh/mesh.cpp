#include "topoplan/mesh.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "base/messages.hpp"
#include "base/words.hpp"
#include "plan/mesh/machine.hpp"

namespace topoplan {

using namespace planner::meshes;

namespace {

constexpr std::size_t max_mesh_cores = std::size_t{1} << 16U;

void check_core_count(std::size_t cores) {
  if (cores > max_mesh_cores) {
    throw Error(fmt::format("a mesh can have at most {} cores", max_mesh_cores));
  }
}

std::vector<CorePlacement> place(const NeuronMachine& machine, const std::vector<int>& cores) {
  if (cores.empty()) {
    throw Error("no cores were given; a mesh needs at least one");
  }
  check_core_count(cores.size());
  const int each = machine.ids_per_chip();
  std::vector<CorePlacement> placements;
  for (const int id : cores) {
    if (id < 0) {
      throw Error(fmt::format("core {} is negative", id));
    }
    if (!machine.chips.empty() && !machine.chips.contains(id / each)) {
      const int last = (machine.chips.rbegin()->first + 1) * each - 1;
      throw Error(id > last ? fmt::format("core {} is past the end of {}, whose last {} core is {}", id,
                                          machine.description, machine.lnc == 2 ? "logical" : "physical", last)
                            : fmt::format("core {} is on chip {}, which is not in the listing", id, id / each));
    }
    placements.push_back({static_cast<int>(placements.size()), id, id / each, id % each});
  }
  std::sort(placements.begin(), placements.end(), [](const auto& a, const auto& b) { return a.nc_id < b.nc_id; });
  const auto twice = std::adjacent_find(placements.begin(), placements.end(),
                                        [](const auto& a, const auto& b) { return a.nc_id == b.nc_id; });
  if (twice != placements.end()) {
    throw Error(fmt::format("core {} is repeated", twice->nc_id));
  }
  return placements;
}

std::vector<int> visible_chips(const std::vector<CorePlacement>& placements) {
  std::map<int, int> cores_on;
  for (const CorePlacement& placement : placements) {
    ++cores_on[placement.chip];
  }
  std::vector<int> chips;
  for (const auto& [chip, cores] : cores_on) {
    if (cores != cores_on.begin()->second) {
      throw Error(fmt::format("unequal cores per chip: chip {} has {}, but chip {} has {}", cores_on.begin()->first,
                              cores_on.begin()->second, chip, cores));
    }
    chips.push_back(chip);
  }
  return chips;
}

void lay_out(Mesh& mesh, std::string_view series) {
  const int n = mesh.chips;
  const auto line_up = [&](std::string_view shape, const char* geometry) {
    mesh.inter_chip = fmt::format("{}({})", shape, n);
    mesh.axes = {{"chip_x", n, geometry}};
  };
  const auto torus = [&](int x, int y) {
    mesh.inter_chip = fmt::format("torus2d({}x{})", x, y);
    mesh.axes = {{"chip_x", x, "torus"}, {"chip_y", y, "torus"}};
  };
  if (n == 1) {
    mesh.inter_chip = "none";
  } else if (series == "inf1" && n == 4) {
    line_up("linear", "linear_ring");
  } else if (series == "inf2" && n == 6) {
    torus(3, 2);
  } else if (series == "inf2" && n == 12) {
    torus(4, 3);
  } else if ((series == "trn1" || series == "trn2") && n == 16) {
    torus(4, 4);
  } else if (series == "trn2" && n == 64) {
    torus(4, 4);
    mesh.inter_chip = "torus2d_ring(4x4x4)";
    mesh.axes.push_back({"chip_z", 4, "closed_ring"});
  } else if (series == "trn3") {
    line_up("point_to_point", "point_to_point");
  } else {
    line_up("ring", "closed_ring");
  }
}

class NeuronLinks {
 public:
  explicit NeuronLinks(const NeuronMachine& machine) : chips_(machine.chips) {
    for (const Link& link : machine.wiring.links()) {
      if (link.kind == LinkKind::neuronlink && machine.wiring.nodes()[link.to].kind == NodeKind::switch_) {
        switch_of_[link.from] = link.to;
      } else if (link.kind == LinkKind::neuronlink) {
        pairs_.insert(std::minmax(link.from, link.to));
      }
    }
  }

  /// `stride` is how far apart the axis's neighbours stand in `chips`.
  [[nodiscard]] bool wire(const MeshAxis& axis, const std::vector<int>& chips, std::size_t stride) const {
    const auto size = static_cast<std::size_t>(axis.size);
    for (std::size_t at = 0; at < chips.size(); ++at) {
      const std::size_t step = at / stride % size;
      const std::size_t reach = axis.geometry == "point_to_point" ? size - 1 : 1;
      for (std::size_t next = step + 1; next <= step + reach; ++next) {
        const bool needed = next < size || axis.geometry != "linear_ring";
        if (needed && !join(chips[at], chips[at - step * stride + next % size * stride])) {
          return false;
        }
      }
    }
    return true;
  }

 private:
  [[nodiscard]] bool join(int first, int second) const {
    if (chips_.empty()) {
      return false;
    }
    const NodeIndex a = chips_.at(first);
    const NodeIndex b = chips_.at(second);
    return pairs_.contains(std::minmax(a, b)) ||
           (switch_of_.contains(a) && switch_of_.contains(b) && switch_of_.at(a) == switch_of_.at(b));
  }

  const std::map<int, NodeIndex>& chips_;
  std::set<std::pair<NodeIndex, NodeIndex>> pairs_;
  std::map<NodeIndex, NodeIndex> switch_of_;
};

Mesh mesh_on(const NeuronMachine& machine, const std::vector<int>& cores) {
  Mesh result;
  result.family = machine.family != nullptr ? machine.family->name : "unknown";
  result.size = machine.size.empty() ? "unknown" : machine.size;
  result.lnc = machine.lnc;
  result.warnings = machine.warnings;
  result.placements = place(machine, cores);
  const std::vector<int> chips = visible_chips(result.placements);
  result.chips = static_cast<int>(chips.size());
  result.cores_per_chip = static_cast<int>(cores.size() / chips.size());
  lay_out(result, machine.family != nullptr ? machine.family->series : "");
  const NeuronLinks links(machine);
  std::size_t stride = chips.size();
  for (MeshAxis& axis : result.axes) {
    stride /= static_cast<std::size_t>(axis.size);
    axis.wired = links.wire(axis, chips, stride);
  }
  if (result.cores_per_chip > 1 || result.axes.empty()) {
    result.axes.push_back({"core", result.cores_per_chip, "point_to_point", true});
  }
  return result;
}

std::vector<int> visible_cores(const NeuronMachine& machine) {
  if (const char* list = std::getenv("NEURON_RT_VISIBLE_CORES"); list != nullptr && *list != '\0') {
    try {
      return parse_cores(list);
    } catch (const Error& error) {
      throw Error(fmt::format("NEURON_RT_VISIBLE_CORES: {}", error.what()));
    }
  }
  if (!machine.listed) {
    const std::size_t ids = machine.chips.size() * static_cast<std::size_t>(machine.ids_per_chip());
    throw Error(fmt::format("no cores were given; give --cores{} or set NEURON_RT_VISIBLE_CORES",
                            ids > 0 ? fmt::format(" (0-{} for all)", ids - 1) : ""));
  }
  std::vector<int> cores;
  for (const auto& [chip, node] : machine.chips) {
    for (int core = 0; core < machine.ids_per_chip(); ++core) {
      cores.push_back(chip * machine.ids_per_chip() + core);
    }
  }
  return cores;
}

}  // namespace

Mesh mesh(std::string_view instance, const std::vector<int>& cores, const MeshOptions& options) {
  return mesh_on(find_neuron_machine(instance, options), cores);
}

Mesh visible_mesh(std::string_view instance, const MeshOptions& options) {
  const NeuronMachine machine = find_neuron_machine(instance, options);
  return mesh_on(machine, visible_cores(machine));
}

std::vector<int> parse_cores(std::string_view list) {
  constexpr std::uint64_t highest_id = 1'000'000'000;
  std::vector<int> cores;
  if (words::trim(list).empty()) {
    return cores;
  }
  for (const std::string_view item : words::split(list, ',')) {
    const std::vector<std::string_view> ends = words::split(item, '-');
    const auto first = words::whole_number(ends.front());
    const auto last = words::whole_number(ends.back());
    if (ends.size() > 2 || !first || !last || *first > *last) {
      throw Error(fmt::format("'{}' is neither a core's id nor a rising range such as 0-7", excerpt(item)));
    }
    if (*last > highest_id) {
      throw Error(fmt::format("core {} is past the end of any instance", *last));
    }
    check_core_count(cores.size() + (*last - *first) + 1);
    for (std::uint64_t id = *first; id <= *last; ++id) {
      cores.push_back(static_cast<int>(id));
    }
  }
  return cores;
}

}  // namespace topoplan
