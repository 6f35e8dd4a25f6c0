#include "write/picture/subject.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/structure/hosts.hpp"
#include "topoplan/doctor.hpp"
#include "write/picture/labels.hpp"
#include "write/picture/rows.hpp"
#include "write/picture/style.hpp"

namespace topoplan::write::picture {
namespace {

NodeIndex existing(const Topology& topology, NodeIndex node, std::string_view where) {
  if (node >= topology.nodes().size()) {
    throw Error(fmt::format("{} node {}, and the topology has only {}", where, node, topology.nodes().size()));
  }
  return node;
}

std::vector<bool> links_among(const Topology& topology, const std::vector<LimitingLink>& bottleneck) {
  std::vector<std::pair<NodeIndex, NodeIndex>> ends;
  ends.reserve(bottleneck.size());
  for (const LimitingLink& link : bottleneck) {
    ends.emplace_back(existing(topology, link.from, "the bottleneck names"),
                      existing(topology, link.to, "the bottleneck names"));
  }
  std::ranges::sort(ends);
  std::vector<bool> marked;
  for (const Link& link : topology.links()) {
    marked.push_back(link.status == LinkStatus::active &&
                     (std::ranges::binary_search(ends, std::pair(link.from, link.to)) ||
                      (!link.directed && std::ranges::binary_search(ends, std::pair(link.to, link.from)))));
  }
  return marked;
}

}  // namespace

Subject::Subject(const Topology& drawn, const PictureOptions& options)
    : topology(drawn),
      nodes(drawn.nodes()),
      links(drawn.links()),
      rows(rows_of(drawn, Adjacency::of_shape(drawn, [](const Link& /*link*/) { return true; }))),
      sorts(drawn, options.damaged ? *options.damaged : damaged_links(doctor(drawn))),
      seats(find_seats(drawn)),
      marked(links_among(drawn, options.bottleneck)) {
  for (const Node& node : nodes) {
    pale.push_back(is_accelerator(node.kind) && !options.ranks.empty());
  }
  for (const NodeIndex rank : options.ranks) {
    pale[existing(drawn, rank, "the ranks name")] = false;
  }
  for (NodeIndex index = 0; index < nodes.size(); ++index) {
    const Node& node = nodes[index];
    looks.push_back(fingerprint(node.kind, rows[index], static_cast<bool>(pale[index]),
                                std::hash<std::string>()(node.name), node.memory.value_or(Bytes()).count()));
  }
}

Box Subject::box_of(std::span<const NodeIndex> members, bool in_frame) const {
  const Node& first = nodes[members.front()];
  std::vector<std::string_view> ids;
  bool one_model = true;
  bool one_cpu = true;
  bool one_memory = first.memory.has_value();
  for (const NodeIndex member : members) {
    ids.push_back(in_frame ? local_id(nodes[member]) : nodes[member].id);
    one_model = one_model && nodes[member].name == first.name;
    one_cpu = one_cpu && seats[member].cpu == seats[members.front()].cpu;
    one_memory = one_memory && nodes[member].memory == first.memory;
  }
  const std::string_view model = one_model ? std::string_view(first.name) : "mixed";
  const std::string_view noun = model.empty() ? node_style(first.kind).name : model;
  const std::string times = members.size() > 1 ? grouped(members.size()) + " × " : "";
  return {.title = listed(ids, short_text),
          .subtitle = times + shortened(members.size() > 1 ? noun : model, short_text),
          .details = fmt::format("{}: {}{}{}", listed(ids, long_text), times, shortened(noun, long_text),
                                 one_memory ? ", " + to_string(first.memory.value_or(Bytes())) : ""),
          .kind = first.kind,
          .count = members.size(),
          .pale = pale[members.front()],
          .row = rows[members.front()],
          .cpu = one_cpu ? seats[members.front()].cpu : std::nullopt};
}

void Bundler::add(std::size_t link, std::size_t from_box, std::size_t to_box, bool counted, bool between_hosts) {
  if (!subject_.links[link].directed && to_box < from_box) {
    std::swap(from_box, to_box);
  }
  Bundle& bundle = bundles_[{from_box, to_box, subject_.sorts.number_of(link), between_hosts}];
  bundle.marked = bundle.marked || subject_.marked[link];
  if (counted) {
    ++bundle.count;
    bundle.link = link;
  }
}

std::vector<Line> Bundler::lines(const std::vector<Box>& boxes) const {
  std::vector<Line> lines;
  for (const auto& [key, bundle] : bundles_) {
    const auto [from, to, number, between_hosts] = key;
    Line line{from, to, subject_.sorts[number], "", "", bundle.count, bundle.marked};
    // Two one-way bundles that mirror each other are one that runs both ways.
    const auto back = bundles_.find({to, from, number, between_hosts});
    if (from != to && back != bundles_.end() && back->second.count == bundle.count) {
      line.sort.directed = false;
      line.marked = line.marked || back->second.marked;
      line.count = from < to ? line.count : 0;
    }
    if (line.count == 0) {
      continue;
    }
    const Link& link = subject_.links[bundle.link];
    const auto end = [&](NodeIndex node, std::size_t box) {
      return line.count == 1 ? shortened(subject_.nodes[node].id, long_text) : boxes[box].title;
    };
    const std::string rate = (line.count > 1 ? grouped(line.count) + " × " : "") + rate_of(line.sort);
    line.details = fmt::format("{} {} {}: {}, {}{}{}", end(link.from, from), line.sort.directed ? "→" : "–",
                               end(link.to, to), link_style(link.kind).name, rate, line.sort.damaged ? ", damaged" : "",
                               line.marked ? ", bottleneck" : "");
    if (line.count > 1 || line.sort.damaged || between_hosts) {
      line.label = between_hosts ? rate + " between hosts" : rate;
    }
    lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace topoplan::write::picture
