#include "run/cuda/trial.hpp"

#include <algorithm>

#include "run/cuda/graph_executor.hpp"

namespace topoplan::run::cuda {
namespace {

RankMemory filled_memory(const gpu::TrialData& data, const TrialSetting& setting,
                         const std::vector<std::uint64_t>& scratch) {
  std::vector<BufferSizes> sizes;
  for (std::uint32_t rank = 0; rank < scratch.size(); ++rank) {
    sizes.push_back({data.buffer_bytes(rank, execution::Buffer::input),
                     data.buffer_bytes(rank, execution::Buffer::output), scratch[rank]});
  }
  RankMemory memory(setting.gpus, sizes);
  data.write_inputs([&](const gpu::Site& site, std::span<const std::byte> bytes) { memory.write(site, bytes); });
  memory.finish();
  return memory;
}

TrialResult check_and_time(const gpu::TrialData& data, const RankMemory& memory, std::span<const Stream> streams,
                           int iterations, const std::function<void()>& enqueue) {
  const auto count_wrong = [&] {
    return data.count_wrong([&](const gpu::Site& site, std::span<std::byte> bytes) { memory.read(site, bytes); });
  };
  // Only the first run finds the outputs wiped. In later ones, work that starts too early may read right values.
  enqueue();
  memory.finish();
  const std::uint64_t wrong_at_first = count_wrong();
  const Duration time = time_each(streams, iterations, enqueue);
  return {.time = time, .wrong = std::max(wrong_at_first, count_wrong())};
}

}  // namespace

TrialResult run_schedule(const Schedule& schedule, const TrialSetting& setting) {
  const gpu::TrialData data(schedule, setting.element, setting.seed);
  const gpu::WorkGraph graph = gpu::work_graph(schedule, size_of(setting.element));
  const RankMemory memory = filled_memory(data, setting, graph.scratch_bytes);
  const GraphExecutor executor(graph, memory, setting.element);
  const Stream stream(setting.gpus.front());
  TrialResult result =
      check_and_time(data, memory, {&stream, 1}, setting.iterations, [&] { executor.enqueue(stream); });
  result.traffic = Bytes(graph.memory_traffic());
  result.nodes = graph.works.size();
  return result;
}

TrialResult run_nccl(const Nccl& nccl, const Schedule& schedule, const TrialSetting& setting) {
  const gpu::TrialData data(schedule, setting.element, setting.seed);
  const RankMemory memory = filled_memory(data, setting, std::vector<std::uint64_t>(setting.gpus.size()));
  return check_and_time(data, memory, nccl.streams(), setting.iterations,
                        [&] { nccl.enqueue(schedule, setting.element, memory); });
}

void check_room(const Schedule& schedule, const TrialSetting& setting) {
  const gpu::TrialData data(schedule, setting.element, setting.seed);
  std::map<int, std::uint64_t> needs;
  for (std::uint32_t rank = 0; rank < setting.gpus.size(); ++rank) {
    needs[setting.gpus[rank]] +=
        data.buffer_bytes(rank, execution::Buffer::input) + data.buffer_bytes(rank, execution::Buffer::output);
  }
  for (const auto& [gpu, bytes] : needs) {
    check_room(gpu, Bytes(bytes));
  }
}

}  // namespace topoplan::run::cuda
