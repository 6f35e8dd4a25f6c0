#include <fmt/format.h>

#include "base/files.hpp"
#include "base/messages.hpp"
#include "base/words.hpp"
#include "model/graph/network.hpp"
#include "read/formats/traffic_csv.hpp"
#include "topoplan/alltoall.hpp"

namespace topoplan {
namespace planner::uneven {
namespace {

class RankNames {
 public:
  RankNames(const Topology& topology, std::span<const NodeIndex> ranks)
      : topology_(topology), count_(ranks.size()), rank_on_(topology.nodes().size(), absent) {
    for (std::uint32_t rank = 0; rank < ranks.size(); ++rank) {
      if (ranks[rank] >= rank_on_.size()) {
        throw Error(fmt::format("rank {} is node {}, but there are {} nodes", rank, ranks[rank], rank_on_.size()));
      }
      rank_on_[ranks[rank]] = rank;
    }
  }

  /// "3", "rank 3" or a node's id.
  [[nodiscard]] std::uint32_t named(std::string_view word, std::size_t line) const {
    std::optional<std::uint64_t> number = words::whole_number(word);
    if (const auto node = number ? std::nullopt : topology_.find(word)) {
      if (rank_on_[*node] == absent) {
        fail_at(line, fmt::format("'{}' is not among the ranks", excerpt(word)));
      }
      return rank_on_[*node];
    }
    if (!number && words::lower(word).starts_with("rank")) {
      number = words::whole_number(word.substr(std::min(word.find_first_not_of(" _-", 4), word.size())));
    }
    if (!number) {
      fail_at(line, fmt::format("'{}' is neither the number of a rank nor the id of a device", excerpt(word)));
    }
    if (*number >= count_) {
      fail_at(line, fmt::format("there is no rank {} among these {}, which count from 0", *number, count_));
    }
    return static_cast<std::uint32_t>(*number);
  }

 private:
  const Topology& topology_;
  std::size_t count_;
  std::vector<std::uint32_t> rank_on_;
};

}  // namespace
}  // namespace planner::uneven

std::vector<Traffic> load_traffic(const Topology& topology, const std::filesystem::path& file,
                                  std::span<const NodeIndex> ranks) {
  const std::vector<NodeIndex> all = ranks.empty() ? topology.default_ranks() : std::vector(ranks.begin(), ranks.end());
  const planner::uneven::RankNames names(topology, all);
  constexpr std::size_t most_bytes = std::size_t{256} << 20U;
  const std::string text = read_file(file.string(), most_bytes);
  std::vector<Traffic> traffic;
  try {
    for (const read::TrafficRow& row : read::read_traffic_csv(text, all.size())) {
      traffic.push_back({names.named(row.from, row.line), names.named(row.to, row.line), row.bytes});
    }
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", input_name(file.string()), error.what()));
  }
  return traffic;
}

}  // namespace topoplan
