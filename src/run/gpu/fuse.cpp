// Folds work into the only work that reads its result, which then reads its sources instead.
#include <limits>
#include <optional>

#include "run/gpu/passes.hpp"

namespace topoplan::run::gpu {
namespace {

struct Flow {
  /// For each source, the work that wrote exactly those bytes.
  std::vector<std::optional<WorkIndex>> producers;
  std::size_t consumers = 0;
  /// The first later work that overwrites any of its sources, other than its own target.
  WorkIndex deadline = std::numeric_limits<WorkIndex>::max();
};

bool overlap(const Site& a, std::uint64_t a_bytes, const Site& b, std::uint64_t b_bytes) {
  return a.rank == b.rank && a.place.buffer == b.place.buffer && a.place.offset < b.place.offset + b_bytes &&
         b.place.offset < a.place.offset + a_bytes;
}

std::vector<Flow> trace_flows(const std::vector<Work>& works, std::size_t ranks) {
  std::vector<Flow> flows(works.size());
  MemoryUsers users(ranks);
  for (WorkIndex index = 0; index < works.size(); ++index) {
    const Work& work = works[index];
    for (const Site& source : work.sources) {
      const std::vector<WorkIndex> writers = users.read(source, work.bytes, index);
      for (const WorkIndex writer : writers) {
        ++flows[writer].consumers;
      }
      const bool exact =
          writers.size() == 1 && works[writers[0]].target == source && works[writers[0]].bytes == work.bytes;
      flows[index].producers.push_back(exact ? std::optional(writers[0]) : std::nullopt);
    }
    for (const WorkIndex earlier : users.write(work.target, work.bytes, index)) {
      if (!overlap(works[earlier].target, works[earlier].bytes, work.target, work.bytes)) {
        flows[earlier].deadline = std::min(flows[earlier].deadline, index);
      }
    }
  }
  return flows;
}

}  // namespace

std::vector<Work> fuse(std::vector<Work> works, std::size_t ranks) {
  std::vector<Flow> flows = trace_flows(works, ranks);
  for (WorkIndex index = 0; index < works.size(); ++index) {
    Work& work = works[index];
    // Backwards, so that a source that becomes several moves none that is still to come.
    for (std::size_t place = work.sources.size(); place-- > 0;) {
      const std::optional<WorkIndex> from = flows[index].producers[place];
      if (!from) {
        continue;
      }
      Work& producer = works[*from];
      const bool is_needed_later =
          flows[*from].consumers > 1 ||
          (producer.target.place.buffer == execution::Buffer::output && producer.target != work.target);
      // To fold another rank's work would skip a hop of the schedule.
      const bool keeps_routes = producer.target.rank == work.target.rank;
      const bool keeps_order = place == 0 || producer.is_copy();
      if (is_needed_later || !keeps_routes || !keeps_order || flows[*from].deadline <= index ||
          work.sources.size() + producer.sources.size() - 1 > max_sources) {
        continue;
      }
      const auto gap = work.sources.erase(work.sources.begin() + static_cast<std::ptrdiff_t>(place));
      work.sources.insert(gap, producer.sources.begin(), producer.sources.end());
      flows[index].deadline = std::min(flows[index].deadline, flows[*from].deadline);
      producer.sources.clear();
    }
  }
  std::erase_if(works, [](const Work& work) { return work.sources.empty(); });
  return works;
}

}  // namespace topoplan::run::gpu
