#include "topoplan/transfers.hpp"

#include "model/device_names.hpp"
#include "module.hpp"

namespace topoplan::python {
namespace {

Output call_load_transfers(const Input& in) {
  const Snapshot topology(in["topology"]);
  const auto file = in["file"].as<std::filesystem::path>();
  return list_of(without_gil([&] { return load_transfers(*topology, file); }), [&](const TransferRequest& row) {
    return record("TransferRequest",
                  {{"from_", topology.id(row.from)}, {"to", topology.id(row.to)}, {"size", row.size}});
  });
}

Output call_plan_transfers(const Input& in) {
  const Snapshot topology(in["topology"]);
  const DeviceNames devices(*topology);
  const std::vector<TransferRequest> transfers = in["transfers"].each([&](const Input& row) {
    return TransferRequest{node_named(devices, row["from_"]), node_named(devices, row["to"]), row["size"].as<Bytes>()};
  });
  std::vector<NodeIndex> relays = topology.nodes(in["relays"]);
  if (in["relays"].given() && relays.empty() && !transfers.empty()) {
    relays.push_back(transfers.front().from);  // An empty list would mean all, and the ends relay anyway.
  }
  const TransferPlan best = without_gil([&] { return plan_transfers(*topology, transfers, relays); });
  const auto stream_output = [&](const Stream& stream) {
    return record("Stream", {{"route", topology.ids(stream.route)}, {"size", stream.size}, {"rate", stream.rate}});
  };
  const auto transfer_output = [&](const TimedTransfer& timed) {
    return record(
        "TimedTransfer",
        {{"start", timed.start}, {"finish", timed.finish}, {"streams", list_of(timed.streams, stream_output)}});
  };
  return record(
      "TransferPlan",
      {{"transfers", list_of(best.transfers, transfer_output)}, {"seconds", best.time}, {"limit_seconds", best.limit}});
}

}  // namespace

void bind_transfers(nb::module_& module) {
  define(module, {{"load_transfers", call_load_transfers}, {"plan_transfers", call_plan_transfers}});
}

}  // namespace topoplan::python
