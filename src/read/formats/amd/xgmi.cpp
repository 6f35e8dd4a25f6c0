#include "read/formats/amd/xgmi.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace topoplan::read::amd {
namespace {

using Degrees = std::map<NodeIndex, int>;

/// No GPU has links to more peers than this.
constexpr int most_peers = 7;

Degrees degrees_of(const std::vector<Wire>& wires) {
  Degrees degrees;
  for (const Wire& wire : wires) {
    ++degrees[wire.a];
    ++degrees[wire.b];
  }
  return degrees;
}

int highest(const Degrees& degrees) {
  return std::max_element(degrees.begin(), degrees.end(), [](auto a, auto b) { return a.second < b.second; })->second;
}

int ordinal_of(const Topology& box, NodeIndex gpu) { return box.nodes()[gpu].ordinal.value_or(0); }

/// An MI250 package is an even GPU and the next.
std::pair<int, int> packages_of(const Wire& wire, const Topology& box) {
  return std::minmax({ordinal_of(box, wire.a) / 2, ordinal_of(box, wire.b) / 2});
}

/// Four packages, in which each GPU has its twin and two others for peers.
bool is_mi250_board(const std::vector<Wire>& wires, const Degrees& degrees, const Topology& box) {
  const auto joins_twins = [&](const Wire& wire) {
    const auto [one, other] = packages_of(wire, box);
    return one == other;
  };
  return degrees.size() == 8 && wires.size() == 12 && highest(degrees) == 3 &&
         std::count_if(wires.begin(), wires.end(), joins_twins) == 4;
}

/// Twins have four links. Where only their even GPUs join two packages, those have two.
void count_mi250_links(std::vector<Wire>& wires, const Topology& box) {
  std::map<std::pair<int, int>, int> between;
  for (const Wire& wire : wires) {
    ++between[packages_of(wire, box)];
  }
  for (Wire& wire : wires) {
    const auto packages = packages_of(wire, box);
    const bool even = ordinal_of(box, wire.a) % 2 == 0 && ordinal_of(box, wire.b) % 2 == 0;
    wire.count = packages.first == packages.second ? 4 : even && between[packages] == 1 ? 2 : 1;
  }
}

/// Returns whether the counts are a guess.
bool complete_counts(std::vector<Wire>& wires, const hardware::GpuModel& model, bool mi250_board, Topology& box) {
  if (std::any_of(wires.begin(), wires.end(), [](const Wire& wire) { return wire.count.has_value(); })) {
    return false;
  }
  if (model.name.starts_with("MI250") && mi250_board) {
    count_mi250_links(wires, box);
    box.warn(
        "the input does not count each pair's xGMI links; assumed an MI250 board's: four within a package, and two "
        "or one between packages");
  } else if (model.name == "MI300A") {
    std::for_each(wires.begin(), wires.end(), [](Wire& wire) { wire.count = 2; });
    box.warn("the input does not count each pair's xGMI links; assumed two, as between four MI300As");
  } else if (model.name.starts_with("MI250")) {
    box.warn("the input does not count each pair's xGMI links; assumed one, though MI250s have up to four");
  } else {
    return false;
  }
  return true;
}

/// The partitions of a GPU are numbered in a row, and share its links: so they hang on a switch that has those.
void add_partitioned(const Degrees& partitions, std::size_t gpus, const LinkProperties& between, Topology& box) {
  const std::size_t each = partitions.size() / gpus;
  LinkProperties inside = between;
  inside.count = 1;
  inside.bandwidth = between.bandwidth.value() * static_cast<double>(gpus - 1);
  std::vector<NodeIndex> hubs;
  std::size_t place = 0;
  for (const auto& [partition, peers] : partitions) {
    if (place++ % each == 0) {
      hubs.push_back(box.add_node({.id = fmt::format("package{}", hubs.size()),
                                   .kind = NodeKind::switch_,
                                   .host = box.nodes()[partition].host,
                                   .name = "Infinity Fabric"}));
      for (std::size_t earlier = 0; earlier + 1 < hubs.size(); ++earlier) {
        box.add_link(hubs[earlier], hubs.back(), between);
      }
    }
    box.add_link(partition, hubs.back(), inside);
  }
  box.warn(fmt::format("no GPU has so many xGMI peers; assumed {} GPUs of {} partitions each, which share their links",
                       gpus, each));
}

}  // namespace

void add_xgmi(std::vector<Wire> wires, const XgmiRate& rate, Topology& box) {
  if (wires.empty()) {
    return;
  }
  const Degrees degrees = degrees_of(wires);
  const int peers = highest(degrees);
  const bool mi250_board = is_mi250_board(wires, degrees, box);
  // Four MI300As make 12 or 24 partitions, and eight MI300Xs 16, 32 or 64.
  const bool like_apus = peers > most_peers && degrees.size() % 3 == 0;
  const std::string_view likeliest = mi250_board ? "MI250" : like_apus ? "MI300A" : peers > 3 ? "MI300X" : "MI210";
  const hardware::GpuModel model = rate.model.value_or(hardware::gpu_model(likeliest));

  LinkProperties one = hardware::xgmi(model);
  if (rate.reported) {
    one.bandwidth = rate.reported;
    one.bandwidth_origin = Origin::reported;
  } else if (!rate.model || rate.model_guessed) {
    one.bandwidth_origin = Origin::assumed;
    box.warn(fmt::format("the input does not name the GPU; assumed the xGMI of an {}, {} a link; set it with --gpu",
                         model.name, to_string(one.bandwidth.value())));
  }
  if (complete_counts(wires, model, mi250_board, box)) {
    one.bandwidth_origin = Origin::assumed;
  }
  if (peers > most_peers) {
    const std::size_t gpus = model.name == "MI300A" ? 4 : 8;
    if (degrees.size() % gpus != 0) {
      throw Error(fmt::format(
          "these {} devices are partitions, but not those of {} whole {}s; give the whole machine's output, or --gpu",
          degrees.size(), gpus, model.name));
    }
    one.count = model.name == "MI300A" ? 2 : 1;
    one.bandwidth = one.bandwidth.value() * one.count;
    add_partitioned(degrees, gpus, hardware::assumed(one), box);
    return;
  }
  for (const Wire& wire : wires) {
    LinkProperties link = one;
    link.count = wire.count.value_or(1);
    link.bandwidth = one.bandwidth.value() * link.count;
    box.add_link(wire.a, wire.b, link);
  }
}

}  // namespace topoplan::read::amd
