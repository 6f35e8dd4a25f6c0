#include "run/gpu/work_graph.hpp"

#include <fmt/format.h>

#include <limits>

#include "run/gpu/passes.hpp"
#include "topoplan/error.hpp"

namespace topoplan::run::gpu {
namespace {

/// Steps stay whole as far as they can, and no scratch is used twice, which would order work that need not wait.
constexpr execution::Grain whole_steps{.cell_bytes = std::uint64_t{1} << 30U,
                                       .pass_bytes = Schedule::max_size.count(),
                                       .spare_bytes = std::numeric_limits<std::uint64_t>::max()};

/// Most of the scratch that the programs asked for is no longer used. This closes the gaps.
std::vector<std::uint64_t> pack_scratch(std::vector<Work>& works, std::size_t ranks) {
  struct Use {
    std::uint64_t* offset;
    std::uint64_t bytes;
  };
  std::vector<std::vector<Use>> uses(ranks);
  for (Work& work : works) {
    const auto note = [&](Site& site) {
      if (site.place.buffer == execution::Buffer::scratch) {
        uses[site.rank].push_back({&site.place.offset, work.bytes});
      }
    };
    note(work.target);
    std::for_each(work.sources.begin(), work.sources.end(), note);
  }
  std::vector<std::uint64_t> sizes;
  for (std::vector<Use>& own : uses) {
    std::sort(own.begin(), own.end(), [](Use a, Use b) { return *a.offset < *b.offset; });
    std::uint64_t end = 0;
    std::uint64_t removed = 0;
    for (const Use use : own) {
      constexpr std::uint64_t alignment = 64;
      removed += *use.offset > end ? (*use.offset - end) / alignment * alignment : 0;
      end = std::max(end, *use.offset + use.bytes);
      *use.offset -= removed;
    }
    sizes.push_back(end - removed);
  }
  return sizes;
}

void add_dependencies(std::vector<Work>& works, std::size_t ranks) {
  MemoryUsers users(ranks);
  for (WorkIndex index = 0; index < works.size(); ++index) {
    Work& work = works[index];
    const auto wait_for = [&](const std::vector<WorkIndex>& earlier) {
      work.after.insert(work.after.end(), earlier.begin(), earlier.end());
    };
    for (const Site& source : work.sources) {
      wait_for(users.read(source, work.bytes, index));
    }
    wait_for(users.write(work.target, work.bytes, index));
    MemoryUsers::keep_distinct(work.after);
  }
}

}  // namespace

std::uint64_t WorkGraph::memory_traffic() const {
  std::uint64_t bytes = 0;
  for (const Work& work : works) {
    bytes += (work.sources.size() + 1) * work.bytes;
  }
  return bytes;
}

WorkGraph work_graph(const Schedule& schedule, std::size_t element_bytes) {
  if (schedule.steps.size() > WorkGraph::max_steps) {
    throw Error(
        fmt::format("the schedule has {} steps, and a graph can have {}", schedule.steps.size(), WorkGraph::max_steps));
  }
  std::vector<execution::Program> programs;
  for (const execution::Role& role : execution::roles_in(schedule)) {
    programs.push_back(execution::lower(role, false, whole_steps));
    if (programs.back().granule % element_bytes != 0) {
      throw Error(fmt::format("a reduce step of rank {} cuts an element of {} bytes in two", role.rank, element_bytes));
    }
  }
  WorkGraph graph{fuse(join_programs(programs), programs.size()), {}};
  graph.scratch_bytes = pack_scratch(graph.works, programs.size());
  add_dependencies(graph.works, programs.size());
  return graph;
}

}  // namespace topoplan::run::gpu
