#include "topoplan/transfers.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/topology_arguments.hpp"

namespace topoplan::cli {
namespace {

std::vector<std::string> route_ids(const Topology& topology, const Stream& stream) {
  std::vector<std::string> ids;
  for (const NodeIndex node : stream.route) {
    ids.push_back(topology.nodes()[node].id);
  }
  return ids;
}

Json to_json(const Topology& topology, const TransferRequest& row, const TimedTransfer& timed) {
  std::vector<Json> streams;
  for (const Stream& stream : timed.streams) {
    streams.push_back(
        Json::object({{"route", route_ids(topology, stream)}, {"bytes", stream.size}, {"bandwidth", stream.rate}}));
  }
  return Json::object({{"from", topology.nodes()[row.from].id},
                       {"to", topology.nodes()[row.to].id},
                       {"bytes", row.size},
                       {"start", timed.start},
                       {"finish", timed.finish},
                       {"streams", streams}});
}

Status run_transfers(const Arguments& arguments) {
  if (arguments.text("TOPOLOGY") == "-" && arguments.text("FILE") == "-") {
    throw Error("the topology and the transfers cannot both come from standard input");
  }
  const auto [topology, relays] = load_job(arguments);
  const std::vector<TransferRequest> rows = load_transfers(topology, arguments.text("FILE"));
  const TransferPlan plan = plan_transfers(topology, rows, relays);
  if (arguments.json()) {
    std::vector<Json> entries;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      entries.push_back(to_json(topology, rows[row], plan.transfers[row]));
    }
    print_json(Json::object({{"transfers", entries}, {"seconds", plan.time}, {"limit_seconds", plan.limit}}));
    return Status::done;
  }
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const TimedTransfer& timed = plan.transfers[row];
    print_line("{} to {}, {}: from {} until {}", topology.nodes()[rows[row].from].id, topology.nodes()[rows[row].to].id,
               to_string(rows[row].size), to_string(timed.start), to_string(timed.finish));
    for (const Stream& stream : timed.streams) {
      print_line("  {:>10} at {:>10}  {}", to_string(stream.size), to_string(stream.rate),
                 fmt::join(route_ids(topology, stream), " > "));
    }
  }
  print_line("total {}; no plan takes less than {}", to_string(plan.time), to_string(plan.limit));
  return Status::done;
}

}  // namespace

Command transfers_command() {
  return {.name = "transfers",
          .summary = "Route and order copies between devices to finish soonest",
          .examples = {"topoplan transfers dgx1-v100 copies.csv"},
          .parameters = with_topology({{"FILE", "A table with the columns from,to,bytes, or - for standard input"}}),
          .run = run_transfers};
}

}  // namespace topoplan::cli
