// The runtime checks only the number of operations. Past its other limits it writes beyond its arrays.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "write/mscclpp/program.hpp"

namespace topoplan::write::msccl {
namespace {

void at_most(std::size_t count, std::size_t limit, std::string_view what) {
  if (count > limit) {
    throw Fault(fmt::format("{} {}, and the runtime's limit is {}", count, what, limit));
  }
}

void all_below(const std::vector<std::uint32_t>& ids, std::size_t count, std::string_view what) {
  for (const std::uint32_t id : ids) {
    if (id >= count) {
      throw Fault(fmt::format("there is no {} {} among {}", what, id, count));
    }
  }
}

/// Runs a check, and says where if it fails.
template <typename Check, typename Name>
void located(Check check, Name name) {
  try {
    check();
  } catch (const Fault& fault) {
    throw Fault(fmt::format("{}: {}", name(), fault.what()));
  }
}

void check_chunks(const Gpu& gpu, const Block& block, const Chunks& chunks, char letter) {
  const bool packets = letter < 'a';
  const auto reach = std::string_view("lrgLRG").find(letter) % 3;
  if (reach != static_cast<std::size_t>(chunks.reach)) {
    throw Fault("it mixes up local buffers, remote buffers and switch channels");
  }
  Buffer buffer = chunks.buffer;
  if (chunks.reach == Reach::remote) {
    all_below({chunks.id}, block.remotes.size(), "remote buffer");
    buffer = gpu.remotes[block.remotes[chunks.id]].buffer;
  } else if (chunks.reach == Reach::group) {
    all_below({chunks.id}, block.groups.size(), "switch channel");
    buffer = gpu.groups[block.groups[chunks.id]].buffer;
  }
  if (packets && buffer != Buffer::scratch) {
    throw Fault("packets belong in scratch");
  }
}

void check_buffers(const Gpu& gpu, const Block& block, const std::vector<Chunks>& list, std::string_view pattern) {
  at_most(list.size(), buffers_per_operation, "sources or destinations");
  const std::size_t fewest = pattern.size() - (pattern.ends_with('*') ? 2 : 0);
  if (list.size() < fewest || (!list.empty() && letter_at(pattern, list.size() - 1) == '\0')) {
    throw Fault(fmt::format("it cannot have {} sources or destinations", list.size()));
  }
  for (std::size_t place = 0; place < list.size(); ++place) {
    check_chunks(gpu, block, list[place], letter_at(pattern, place));
  }
}

void check_op(const Program& program, const Gpu& gpu, const Block& block, const Op& op) {
  const Role role = op.kind->role;
  check_buffers(gpu, block, op.sources, op.kind->sources);
  check_buffers(gpu, block, op.destinations, op.kind->destinations);
  if (role == Role::pairwise && op.sources.size() != op.destinations.size()) {
    throw Fault("it needs a source for each destination");
  }
  for (const auto* list : {&op.sources, &op.destinations}) {
    for (std::size_t place = 0; place < list->size(); ++place) {
      const std::uint32_t count = (*list)[place].count;
      if (count == 0 || count != op.sources[role == Role::pairwise ? place : 0].count) {
        throw Fault("its sources and destinations must be of one size, above 0");
      }
    }
  }
  if (op.slice >= op.slices) {
    throw Fault(fmt::format("there is no tb_id {} in a group of {}", op.slice, op.slices));
  }
  if (role == Role::release || role == Role::acquire) {
    at_most(op.ids.size(), semaphores_per_operation, "semaphores");
    all_below(op.ids, gpu.semaphores.size(), "semaphore");
  } else {
    at_most(op.ids.size(), channels_per_operation, "channels");
    all_below(op.ids, block.channels.size(), "channel");
  }
  if (op.ids.size() > program.threads) {
    throw Fault("it has more channels or semaphores than the block has threads");
  }
  all_below({op.barrier}, barriers_per_gpu, "barrier");
  if (role == Role::pipeline && (op.unit_bytes == 0 || op.unit_bytes % vector_bytes != 0)) {
    throw Fault(fmt::format("its unit_size must be a multiple of {}", vector_bytes));
  }
  if (std::any_of(op.body.begin(), op.body.end(), [](const Op& inner) { return inner.kind->role == Role::pipeline; })) {
    throw Fault("pipelines cannot be nested");
  }
}

void check_block_lists(const Gpu& gpu, const Block& block) {
  std::size_t ops = 0;
  for_each_op(block, [&](const Op&, std::uint32_t) { ++ops; });
  at_most(ops, operations_per_block, "operations");
  at_most(block.channels.size(), channels_per_block, "channels");
  at_most(block.groups.size(), channels_per_block, "switch channels");
  at_most(block.remotes.size(), channels_per_block, "remote buffers");
  all_below(block.channels, gpu.channels.size(), "channel");
  all_below(block.groups, gpu.groups.size(), "switch channel");
  all_below(block.remotes, gpu.remotes.size(), "remote buffer");
}

void check_blocks(const Program& program, std::size_t rank) {
  const Gpu& gpu = program.gpus[rank];
  std::map<std::uint32_t, std::set<const Block*>> users;
  const auto shared_barrier = [](const Op& op) { return op.kind->role == Role::barrier && op.barrier_blocks != 1; };
  for (const Block& block : gpu.blocks) {
    for_each_op(block, [&](const Op& op, std::uint32_t) {
      if (shared_barrier(op)) {
        users[op.barrier].insert(&block);
      }
    });
  }
  for (std::size_t id = 0; id < gpu.blocks.size(); ++id) {
    const Block& block = gpu.blocks[id];
    located([&] { check_block_lists(gpu, block); }, [&] { return fmt::format("gpu {}, block {}", rank, id); });
    for_each_op(block, [&](const Op& op, std::uint32_t number) {
      const auto check = [&] {
        check_op(program, gpu, block, op);
        if (shared_barrier(op) && users[op.barrier].size() != op.barrier_blocks) {
          throw Fault(fmt::format("it is for {} blocks, but {} use it", op.barrier_blocks, users[op.barrier].size()));
        }
      };
      located(check, [&] { return name_of_op(rank, id, number, op); });
    });
  }
}

void check_chunk_counts(const Program& program, const Gpu& gpu) {
  const Gpu& first = program.gpus.front();
  if (gpu.input_chunks != first.input_chunks || gpu.output_chunks != first.output_chunks ||
      ((program.double_scratch || program.reuses_scratch) && gpu.scratch_chunks != first.scratch_chunks)) {
    throw Fault("its numbers of chunks differ from those of gpu 0");
  }
  const std::uint64_t ranks = program.gpus.size();
  const std::uint64_t whole = program.chunks();
  const bool divides = whole % ranks == 0 || program.collective == Collective::allreduce;
  if (whole == 0 || !divides || gpu.input_chunks != whole / (program.collective == Collective::allgather ? ranks : 1) ||
      gpu.output_chunks != whole / (program.collective == Collective::reducescatter ? ranks : 1)) {
    throw Fault(fmt::format("{} input and {} output chunks do not suit {} among {} ranks", gpu.input_chunks,
                            gpu.output_chunks, to_string(program.collective), ranks));
  }
}

/// The runtime finds a peer's buffer at the offset that its own has within its allocation.
void check_same_offset(const Program& program, Buffer buffer) {
  if (program.in_place && ((program.collective == Collective::allgather && buffer == Buffer::input) ||
                           (program.collective == Collective::reducescatter && buffer == Buffer::output))) {
    throw Fault(fmt::format("in place, the {} is at another offset on each rank, so a peer's cannot be addressed",
                            name_of(buffer)));
  }
}

void check_peers(const Program& program, std::uint32_t rank) {
  const Gpu& gpu = program.gpus[rank];
  std::vector<std::uint32_t> peers = gpu.channels;
  for (const RemoteBuffer& remote : gpu.remotes) {
    peers.push_back(remote.rank);
    check_same_offset(program, remote.buffer);
  }
  all_below(peers, program.gpus.size(), "rank");
  if (std::find(peers.begin(), peers.end(), rank) != peers.end()) {
    throw Fault("it has a channel or a remote buffer on itself");
  }
  for (const Group& group : gpu.groups) {
    all_below(group.ranks, program.gpus.size(), "rank");
    check_same_offset(program, group.buffer);
    const auto agrees = [&](std::uint32_t member) {
      const std::vector<Group>& theirs = program.gpus[member].groups;
      return std::find(theirs.begin(), theirs.end(), group) != theirs.end();
    };
    const std::set members(group.ranks.begin(), group.ranks.end());
    if (!members.contains(rank) || members.size() != group.ranks.size() ||
        !std::all_of(members.begin(), members.end(), agrees)) {
      throw Fault("a switch channel must be listed alike by its ranks, each once, and by no other");
    }
  }
}

}  // namespace

void check_form(const Program& program) {
  constexpr std::uint64_t most_threads = 1024;
  if (program.threads == 0 || program.threads > most_threads) {
    throw Fault(fmt::format("a block can have 1 to {} threads, not {}", most_threads, program.threads));
  }
  if (program.alignment == 0 || program.alignment % vector_bytes != 0 || program.alignment > reused_scratch_bytes) {
    throw Error(fmt::format("a plan can be checked if its buffer_alignment is a multiple of {} up to {}, not {}",
                            vector_bytes, reused_scratch_bytes, program.alignment));
  }
  for (std::uint32_t rank = 0; rank < program.gpus.size(); ++rank) {
    const Gpu& gpu = program.gpus[rank];
    const auto check = [&] {
      if (gpu.blocks.empty()) {
        throw Fault("a kernel cannot be launched with no thread blocks");
      }
      check_chunk_counts(program, gpu);
      check_peers(program, rank);
    };
    located(check, [&] { return fmt::format("gpu {}", rank); });
    check_blocks(program, rank);
  }
}

}  // namespace topoplan::write::msccl
