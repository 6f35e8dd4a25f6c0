#include "topoplan/transfers.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/print_result.hpp"
#include "cli/topology_arguments.hpp"

namespace topoplan::cli {
namespace {

Status run_transfers(const Arguments& arguments) {
  if (arguments.text("TOPOLOGY") == "-" && arguments.text("FILE") == "-") {
    throw Error("the topology and the transfers cannot both come from standard input");
  }
  const auto [topology, relays] = load_job(arguments);
  const std::vector<TransferRequest> rows = load_transfers(topology, arguments.text("FILE"));
  const TransferPlan plan = plan_transfers(topology, rows, relays);
  if (arguments.json()) {
    print_result(topology, plan);
    return Status::done;
  }
  for (const TimedTransfer& timed : plan.transfers) {
    print_line("{} to {}, {}: from {} until {}", ids_of(topology, timed.request.from),
               ids_of(topology, timed.request.to), to_string(timed.request.size), to_string(timed.start),
               to_string(timed.finish));
    for (const Stream& stream : timed.streams) {
      print_line("  {:>10} at {:>10}  {}", to_string(stream.size), to_string(stream.rate),
                 fmt::join(ids_of(topology, stream.route), " > "));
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
