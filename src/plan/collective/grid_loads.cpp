#include <algorithm>

#include "plan/collective/grid_pattern.hpp"

namespace topoplan::planner::collectives {

ArcLoad Grid::traffic(const Axis& axis, std::uint32_t bundles) const {
  const double shards = collective_ == Collective::alltoall ? network_.rank_count() / axis.size : bundles * axis.stride;
  return {shards / network_.rank_count() / static_cast<double>(lanes_.size()), whole_bundles() ? 1 : shards};
}

double Grid::steps(std::uint32_t pieces) const {
  double each = 0;
  for (const Axis& axis : axes_) {
    if (axis.exchange == Exchange::in_switch) {
      each += axis.first_stage == 0 ? 1 : 3;
    } else if (axis.exchange == Exchange::doubling && whole_bundles()) {
      each += axis.stages + 2;
    } else {
      each += traffic(axis, 1).messages * (axis.size - 1);
    }
  }
  return each * network_.rank_count() * static_cast<double>(lanes_.size()) * pieces;
}

void Grid::add_loads(LinkLoads& loads) const {
  for (const Axis& axis : axes_) {
    if (axis.exchange == Exchange::in_switch) {
      add_in_switch(axis, loads);
      continue;
    }
    if (axis.exchange != Exchange::doubling) {
      add_round(axis, axis.round(0).shift, loads);
      loads.end_stages({traffic(axis, 1)}, axis.stages);
      continue;
    }
    const bool rounds_alike =
        std::all_of(axis.groups.begin(), axis.groups.end(), [](const Group& g) { return g.hub != absent; });
    std::vector<ArcLoad> scales;
    for (std::uint32_t number = 0; number < axis.stages; ++number) {
      scales.push_back(traffic(axis, axis.round(number).bundles));
      if (!rounds_alike || number + 1 == axis.stages) {
        add_round(axis, axis.round(number).shift, loads);
        loads.end_stages(scales);
        scales.clear();
      }
    }
  }
}

/// Counts one unit for each member that a member sends to.
void Grid::add_round(const Axis& axis, std::uint32_t shift, LinkLoads& loads) const {
  const std::uint32_t partners = axis.exchange == Exchange::direct ? axis.size - 1 : 1;
  Path path;
  for_each_member(axis, [&](std::uint32_t number, std::uint32_t member) {
    const Group& group = axis.groups[number];
    // Through one hub, a member's way up and its way down carry the same whoever is at the other end.
    const std::uint32_t alike = group.hub != absent ? partners : 1;
    for (std::uint32_t further = 0; further < partners; further += alike) {
      find_path(group, member, member + shift + further, path);
      loads.send(path, alike, alike);
    }
  });
}

void Grid::add_in_switch(const Axis& axis, LinkLoads& loads) const {
  const bool from_owner = axis.stages == 2;
  Path path;
  if (from_owner) {
    for_each_member(axis, [&](std::uint32_t group, std::uint32_t member) {
      path.clear();
      router_.up(rank(axis.groups[group], member), axis.groups[group].hub, path);
      loads.send(path, traffic(axis, 1).share, 1);
    });
    loads.end_stage();
  }
  for_each_member(axis, [&](std::uint32_t group, std::uint32_t member) {
    path.clear();
    router_.down(axis.groups[group].hub, rank(axis.groups[group], member), path);
    loads.send(path, traffic(axis, from_owner ? axis.size - 1 : axis.size).share, from_owner ? 2 : 1);
  });
  loads.end_stage();
}

}  // namespace topoplan::planner::collectives
