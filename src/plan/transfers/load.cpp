#include "base/files.hpp"
#include "base/messages.hpp"
#include "model/device_names.hpp"
#include "read/formats/traffic_csv.hpp"
#include "topoplan/transfers.hpp"

namespace topoplan {

std::vector<TransferRequest> load_transfers(const Topology& topology, const std::filesystem::path& file) {
  constexpr std::size_t most_bytes = std::size_t{64} << 20U;
  const std::string text = read_file(file.string(), most_bytes);
  const DeviceNames names(topology);
  std::vector<TransferRequest> transfers;
  try {
    for (const read::TrafficRow& row : read::read_traffic_csv(text)) {
      try {
        transfers.push_back({names.named(row.from), names.named(row.to), row.bytes});
      } catch (const Error& error) {
        fail_at(row.line, error.what());
      }
      for (const NodeIndex end : {transfers.back().from, transfers.back().to}) {
        if (const Node& node = topology.nodes()[end]; !can_be_rank(node.kind)) {
          fail_at(row.line, fmt::format("'{}' is a {}, which holds no data", node.id, to_string(node.kind)));
        }
      }
    }
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", input_name(file.string()), error.what()));
  }
  return transfers;
}

}  // namespace topoplan
