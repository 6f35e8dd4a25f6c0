#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "model/structure/tier.hpp"
#include "model/structure/torus_shape.hpp"
#include "write/picture/labels.hpp"
#include "write/picture/panels.hpp"
#include "write/picture/style.hpp"

namespace topoplan::write::picture {
namespace {

constexpr std::size_t most_in_a_row = 8;
constexpr std::size_t most_arcs = 8;
constexpr std::size_t most_in_a_grid = 256;
constexpr std::size_t longest_side = 16;
constexpr std::size_t most_in_a_circle = 32;
constexpr std::size_t most_in_a_meshed_circle = 12;
constexpr std::size_t most_placed_freely = 64;
constexpr std::size_t most_free_links = 200;
constexpr std::size_t most_fabrics = 4;

/// Accelerators that direct links join, in whatever state.
struct Mesh {
  std::vector<NodeIndex> nodes;
  std::vector<std::size_t> links;
  Fingerprint shape = 0;
};

/// The meshes, with those that are alike node by node together. `place` receives each node's place in its mesh.
std::vector<std::vector<Mesh>> find_meshes(const Subject& subject, const Adjacency& graph,
                                           std::vector<std::size_t>& place) {
  place.resize(subject.nodes.size());
  Nodes linked;
  for (NodeIndex node = 0; node < place.size(); ++node) {
    if (!graph.at(node).empty()) {
      linked.push_back(node);
    }
  }
  const Tier tier = tier_of(
      subject.topology, [&](const Link& link) { return subject.is_direct(link); }, linked);
  std::vector<Mesh> meshes(tier.group_count);
  for (const NodeIndex node : linked) {
    Mesh& mesh = meshes[tier.group[node]];
    place[node] = mesh.nodes.size();
    mesh.nodes.push_back(node);
    mesh.shape += fingerprint(place[node], subject.looks[node]);
  }
  for (std::size_t index = 0; index < subject.links.size(); ++index) {
    if (const Link& link = subject.links[index]; subject.is_direct(link)) {
      Mesh& mesh = meshes[tier.group[link.from]];
      const bool turned = !link.directed && link.to < link.from;
      mesh.links.push_back(index);
      mesh.shape += fingerprint(place[turned ? link.to : link.from], place[turned ? link.from : link.to],
                                subject.sorts.number_of(index));
    }
  }
  std::unordered_map<Fingerprint, std::size_t> shapes;
  std::vector<std::vector<Mesh>> alike;
  for (Mesh& mesh : meshes) {
    const std::size_t number = shapes.try_emplace(mesh.shape, shapes.size()).first->second;
    alike.resize(shapes.size());
    alike[number].push_back(std::move(mesh));
  }
  return alike;
}

/// find_torus gives a ring of four as two axes of two. This makes them one again.
std::optional<TorusLayout> torus_of(const Adjacency& graph, const Mesh& mesh) {
  std::optional<TorusLayout> torus = find_torus(graph, mesh.nodes);
  for (std::size_t axis = 0, stride = 1; torus && axis + 1 < torus->sides.size(); stride *= torus->sides[axis++]) {
    if (torus->sides[axis] == 2 && torus->sides[axis + 1] == 2) {
      torus->sides[axis] = 4;
      torus->sides.erase(torus->sides.begin() + static_cast<std::ptrdiff_t>(axis) + 1);
      for (std::size_t position = 0; position < torus->nodes.size(); ++position) {
        if (position / stride % 4 == 2) {
          std::swap(torus->nodes[position], torus->nodes[position + stride]);
        }
      }
    }
  }
  return torus;
}

struct FabricShape {
  std::string name;
  std::optional<Arrangement> arrangement{};  ///< None if it is too large to draw in full.
  std::vector<NodeIndex> order{};
  std::vector<std::size_t> sides{};
};

/// How many pairs of its nodes are joined.
std::size_t pairs_in(const Adjacency& graph, const Mesh& mesh) {
  std::size_t ends = 0;
  for (const NodeIndex node : mesh.nodes) {
    ends += graph.at(node).size();
  }
  return ends / 2;
}

FabricShape shape_of(const Adjacency& graph, const Mesh& mesh) {
  const std::size_t count = mesh.nodes.size();
  const std::size_t pairs = pairs_in(graph, mesh);
  const auto when = [](bool fits, Arrangement arrangement) { return fits ? std::optional(arrangement) : std::nullopt; };
  if (pairs == count * (count - 1) / 2) {
    return {"full mesh of " + grouped(count), when(pairs <= most_free_links, Arrangement::circle), mesh.nodes};
  }
  const bool fits_freely = count <= most_placed_freely && pairs <= most_free_links;
  std::optional<TorusLayout> torus = torus_of(graph, mesh);
  if (!torus) {
    const bool is_line = pairs == count - 1 &&
                         std::ranges::all_of(mesh.nodes, [&](NodeIndex node) { return graph.at(node).size() <= 2; });
    if (is_line) {
      return {"line of " + grouped(count), when(count <= most_in_a_circle, Arrangement::circle), mesh.nodes};
    }
    const Arrangement arrangement = count <= most_in_a_meshed_circle ? Arrangement::circle : Arrangement::free;
    return {"mesh of " + grouped(count), when(fits_freely, arrangement), mesh.nodes};
  }
  const std::vector<std::size_t>& sides = torus->sides;
  if (sides.size() == 1) {
    return {"ring of " + grouped(count), when(count <= most_in_a_circle, Arrangement::circle), torus->nodes};
  }
  const bool fits = sides.size() <= 3 && count <= most_in_a_grid && std::ranges::max(sides) <= longest_side;
  return {fmt::format("{} torus", fmt::join(sides, "×")), when(fits, Arrangement::grid), torus->nodes, sides};
}

bool spans_hosts(const Subject& subject, const Mesh& mesh) {
  return std::ranges::any_of(
      mesh.nodes, [&](NodeIndex node) { return subject.nodes[node].host != subject.nodes[mesh.nodes[0]].host; });
}

std::string_view name_of_links(const Subject& subject, const Mesh& mesh) {
  const LinkKind kind = subject.links[mesh.links.front()].kind;
  const bool all = std::ranges::all_of(mesh.links, [&](std::size_t link) { return subject.links[link].kind == kind; });
  return all && kind != LinkKind::other && kind != LinkKind::unknown ? link_style(kind).name : "direct links";
}

Panel fabric_panel(const Subject& subject, const std::vector<Mesh>& meshes, const FabricShape& shape,
                   const std::vector<std::size_t>& place) {
  Panel panel{.caption = fmt::format("{}: {}", name_of_links(subject, meshes.front()), shape.name),
              .arrangement = shape.arrangement.value_or(Arrangement::free)};
  const bool in_one_host = !spans_hosts(subject, meshes.front());
  if (meshes.size() > 1) {
    panel.caption += fmt::format(", one of {} alike", grouped(meshes.size()));
  }
  if (const std::string& host = subject.nodes[shape.order.front()].host; in_one_host && !host.empty()) {
    panel.caption += ", in " + shortened(host, short_text);
  }
  std::vector<std::size_t> box_at(shape.order.size());
  for (const NodeIndex node : shape.order) {
    const std::size_t position = box_at[place[node]] = panel.boxes.size();
    Box& box = panel.boxes.emplace_back(subject.box_of({&node, 1}, in_one_host));
    box.subtitle.clear();
    if (panel.arrangement == Arrangement::grid) {
      box.column = static_cast<int>(position % shape.sides[0]);
      box.row = static_cast<int>(position / shape.sides[0] % shape.sides[1]);
      box.slice = static_cast<int>(position / shape.sides[0] / shape.sides[1]);
    }
  }
  Bundler bundler(subject);
  for (const Mesh& mesh : meshes) {
    for (const std::size_t link : mesh.links) {
      bundler.add(link, box_at[place[subject.links[link].from]], box_at[place[subject.links[link].to]],
                  &mesh == &meshes.front());
    }
  }
  panel.lines = bundler.lines(panel.boxes);
  for (Line& line : panel.lines) {
    line.label = line.sort.damaged ? line.label : "";
  }
  return panel;
}

}  // namespace

bool add_fabric_panels(const Subject& subject, Sketch& sketch) {
  const Adjacency graph =
      Adjacency::of_shape(subject.topology, [&](const Link& link) { return subject.is_direct(link); });
  std::vector<std::size_t> place;
  const std::vector<std::vector<Mesh>> fabrics = find_meshes(subject, graph, place);
  const auto needs_panel = [&](const std::vector<Mesh>& alike) {
    return alike.front().nodes.size() > most_in_a_row || pairs_in(graph, alike.front()) > most_arcs ||
           spans_hosts(subject, alike.front());
  };
  if (fabrics.size() > most_fabrics || std::ranges::none_of(fabrics, needs_panel)) {
    return false;
  }
  std::vector<Panel> panels;
  for (const std::vector<Mesh>& alike : fabrics) {
    const FabricShape shape = shape_of(graph, alike.front());
    if (shape.arrangement) {
      panels.push_back(fabric_panel(subject, alike, shape, place));
    }
    if (!shape.arrangement || panels.back().lines.size() > 4 * most_in_a_grid) {
      sketch.notes.push_back(fmt::format("The accelerators' direct links form this shape: {}.", shape.name));
      return false;
    }
  }
  sketch.panels = std::move(panels);
  if (std::ranges::count(sketch.panels, Arrangement::grid, &Panel::arrangement) > 0) {
    const bool sliced =
        std::ranges::any_of(sketch.panels, [](const Panel& panel) { return panel.boxes.back().slice > 0; });
    sketch.notes.push_back(fmt::format("A link that leaves a grid comes back at the opposite side{}.",
                                       sliced ? " or, if slanted, in the next grid" : ""));
  }
  return true;
}

}  // namespace topoplan::write::picture
