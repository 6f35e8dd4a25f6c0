#include "topoplan/place.hpp"

#include <fmt/format.h>

#include <array>

#include "arrays.hpp"
#include "base/files.hpp"
#include "base/words.hpp"
#include "module.hpp"
#include "read/formats/traffic_csv.hpp"

namespace topoplan::python {
namespace {

static_assert(sizeof(Traffic) == 16, "as TRAFFIC in _arrays.py");

std::vector<Traffic> traffic_in_table(std::string_view text) {
  std::vector<Traffic> traffic;
  for (const read::TrafficRow& row : read::read_traffic_csv(text)) {
    const auto task = [&](const std::string& cell) {
      const auto number = words::whole_number(cell);
      if (!number || *number >= Topology::max_nodes) {
        throw Error(fmt::format("line {}: '{}' is not a task's number, counting from 0", row.line, cell));
      }
      return static_cast<std::uint32_t>(*number);
    };
    traffic.push_back({task(row.from), task(row.to), row.bytes});
  }
  return traffic;
}

Output call_load_traffic(const Input& in) {
  const std::string file = in["file"].as<std::filesystem::path>();
  const std::string text = without_gil([&] { return read_file(file); });
  const Input named(in["file"].object(), input_name(file));
  return array_of(named.blamed_for([&] { return without_gil([&] { return traffic_in_table(text); }); }), "TRAFFIC");
}

Output call_place(const Input& in) {
  const Snapshot topology(in["topology"]);
  const std::vector<Traffic> traffic = items_in<Traffic>(in["traffic"]);
  PlaceRequest request{
      .devices = topology.ranks(in["devices"]),
      .objective = PlaceObjective(in["objective"].one_of(std::to_array<std::string_view>({"cost", "congestion"})))};
  in["tasks"].into(request.tasks);
  in["seed"].into(request.seed);
  in["steps"].into(request.steps);
  const Placement placement = without_gil([&] { return place(*topology, traffic, request); });

  std::vector<std::int64_t> rank_of(topology->nodes().size());
  for (std::size_t rank = 0; rank < request.devices.size(); ++rank) {
    rank_of[request.devices[rank]] = static_cast<std::int64_t>(rank);
  }
  std::vector<std::int64_t> ranks;
  ranks.reserve(placement.devices.size());
  for (const NodeIndex device : placement.devices) {
    ranks.push_back(rank_of[device]);
  }
  const auto busiest_output = [&](const BusiestLink& link) {
    return record("BusiestLink", {{"from_", topology.id(link.from)},
                                  {"to", topology.id(link.to)},
                                  {"bytes", link.bytes},
                                  {"seconds", link.time}});
  };
  return record("Placement", {{"devices", topology.ids(placement.devices)},
                              {"ranks", array_of(ranks, "INDEX")},
                              {"cost", placement.cost},
                              {"naive_cost", placement.naive_cost},
                              {"optimal", placement.optimal},
                              {"busiest", none_or(placement.busiest, busiest_output)},
                              {"naive_busiest", none_or(placement.naive_busiest, busiest_output)},
                              {"parallelism", in["parallelism"].object()}});
}

}  // namespace

void bind_place(nb::module_& module) { define(module, {{"load_traffic", call_load_traffic}, {"place", call_place}}); }

}  // namespace topoplan::python
