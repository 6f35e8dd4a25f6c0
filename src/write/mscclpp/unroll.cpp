#include "write/mscclpp/unroll.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace topoplan::write::msccl {
namespace {

constexpr std::uint64_t whole_op = 0xffff'ffff;

/// The part of an operation's bytes that one turn of a pipeline handles.
struct Window {
  std::uint64_t offset = 0;
  std::uint64_t bytes = whole_op;
};

class Unroller {
 public:
  Unroller(const Program& program, std::uint64_t chunk_bytes)
      : program_(program), slot_bytes_(scratch_slot_bytes(program)), result_{chunk_bytes, chunk_bytes} {
    for (const Gpu& gpu : program.gpus) {
      block_count_ += gpu.blocks.size();
    }
    for (std::uint32_t rank = 0; rank < program.gpus.size(); ++rank) {
      extent_ += 2 * program.chunks() * chunk_bytes;
      for (std::uint32_t id = 0; id < program.gpus[rank].blocks.size(); ++id) {
        result_.blocks.push_back({rank, id});
        add_block();
      }
    }
    extent_ += program.gpus.size() * most_scratch_used_;
    constexpr std::uint64_t most_cells = 4'000'000;
    if (extent_ / result_.cell_bytes > most_cells || traffic_ / result_.cell_bytes > 4 * most_cells) {
      throw Error("the plan cuts its buffers into too many pieces to be checked");
    }
  }

  Unrolled take() { return std::move(result_); }

 private:
  [[nodiscard]] std::uint32_t rank() const { return result_.blocks.back().rank; }
  [[nodiscard]] const Gpu& gpu() const { return program_.gpus[rank()]; }
  [[nodiscard]] const Block& block() const { return gpu().blocks[result_.blocks.back().id]; }

  void add_block() {
    std::uint32_t number = 0;
    for (const Op& op : block().ops) {
      if (op.kind->role != Role::pipeline) {
        add_action(op, number++, {});
        continue;
      }
      const std::uint64_t turns = (op.pipeline_chunks * result_.chunk_bytes + op.unit_bytes - 1) / op.unit_bytes;
      if (turns > std::numeric_limits<std::uint16_t>::max()) {
        throw Fault(fmt::format("{}: {} turns overflow the runtime's 16-bit counter", name(op, number), turns));
      }
      for (std::uint64_t turn = 0; turn < turns; ++turn) {
        for (std::uint32_t place = 0; place < op.body.size(); ++place) {
          add_action(op.body[place], number + 1 + place, {turn * op.unit_bytes, op.unit_bytes});
        }
      }
      number += 1 + count_of(op.body);
    }
  }

  [[nodiscard]] std::string name(const Op& op, std::uint32_t number) const {
    return name_of_op(rank(), result_.blocks.back().id, number, op);
  }

  void add_action(const Op& op, std::uint32_t number, Window window) {
    // An action may copy a clock, which has an entry for each block.
    constexpr std::uint64_t most_work = 1'000'000'000;
    if (++action_count_ * (block_count_ + 1000) > most_work) {
      throw Error("the plan has too many operations to be checked");
    }
    Action action{&op, number};
    const auto has_packets = [](std::string_view pattern) { return pattern.find_first_of("LRG") != std::string::npos; };
    if (has_packets(op.kind->sources) || has_packets(op.kind->destinations)) {
      window = {};  // The kernel does not tell these about the pipeline.
    }
    try {
      if (op.kind->role == Role::combine) {
        action.moves.push_back(combined(op, window));
      }
      for (std::size_t place = 0; op.kind->role == Role::pairwise && place < op.sources.size(); ++place) {
        action.moves.push_back(paired(op, place, window));
      }
      for (const Move& move : action.moves) {
        account(move, move.sources);
        account(move, move.destinations);
      }
    } catch (const Fault& fault) {
      throw Fault(fmt::format("{}: {}", name(op, number), fault.what()));
    }
    result_.blocks.back().actions.push_back(std::move(action));
  }

  [[nodiscard]] std::uint64_t slice_start(const Op& op, const Chunks& chunks, std::uint64_t slice) const {
    const std::uint64_t units = chunks.count * result_.chunk_bytes / program_.alignment;
    return (slice * (units / op.slices) + std::min(slice, units % op.slices)) * program_.alignment;
  }

  [[nodiscard]] std::uint64_t length(const Op& op, const Chunks& chunks, Window window) const {
    const std::uint64_t bytes = slice_start(op, chunks, op.slice + 1) - slice_start(op, chunks, op.slice);
    // The kernel subtracts without a sign, so a turn that starts past the end takes a whole unit.
    return window.offset > bytes ? window.bytes : std::min(bytes - window.offset, window.bytes);
  }

  [[nodiscard]] std::vector<Address> locate(const Op& op, const Chunks& chunks, char letter, Window window) const {
    Group owners{chunks.buffer, {rank()}};
    if (chunks.reach == Reach::remote) {
      const RemoteBuffer& remote = gpu().remotes[block().remotes[chunks.id]];
      owners = {remote.buffer, {remote.rank}};
    } else if (chunks.reach == Reach::group) {
      owners = gpu().groups[block().groups[chunks.id]];
    }
    const bool scratch = owners.buffer == Buffer::scratch;
    const bool wraps = scratch && slot_bytes_ != 0;
    const bool packets = letter < 'a';
    const std::uint64_t stride = wraps ? std::min(slot_bytes_, result_.chunk_bytes) : result_.chunk_bytes;
    const std::uint64_t offset = chunks.index * stride + slice_start(op, chunks, op.slice) +
                                 (wraps ? window.offset % slot_bytes_ : window.offset);
    // Only packets follow a peer to its second scratch.
    const bool alternates = scratch && program_.double_scratch && (packets || chunks.reach == Reach::local);
    std::vector<Address> addresses;
    for (const std::uint32_t owner : owners.ranks) {
      addresses.push_back({owner, owners.buffer, packets ? 2 * offset : offset, packets, alternates});
    }
    return addresses;
  }

  [[nodiscard]] Move combined(const Op& op, Window window) const {
    const auto locate_all = [&](const std::vector<Chunks>& list, std::string_view pattern) {
      std::vector<Address> all;
      for (std::size_t place = 0; place < list.size(); ++place) {
        const std::vector<Address> some = locate(op, list[place], letter_at(pattern, place), window);
        all.insert(all.end(), some.begin(), some.end());
      }
      return all;
    };
    Move move{length(op, op.sources.front(), window), locate_all(op.sources, op.kind->sources),
              locate_all(op.destinations, op.kind->destinations)};
    if (op.kind->sources == "ll*" && slot_bytes_ != 0) {
      wrap_as_reduce_does(op, window, move);
    }
    return move;
  }

  /// For a further local source, the kernel takes the id of the destination in that place for the buffer's type.
  void wrap_as_reduce_does(const Op& op, Window window, Move& move) const {
    const std::uint64_t wrapped = window.offset - window.offset % slot_bytes_;
    for (std::size_t place = 1; place < move.sources.size(); ++place) {
      const bool wraps =
          place < op.destinations.size() && op.destinations[place].id == static_cast<std::uint32_t>(Buffer::scratch);
      move.sources[place].offset += move.sources[place].buffer == Buffer::scratch ? wrapped : 0;
      move.sources[place].offset -= wraps ? wrapped : 0;
    }
  }

  [[nodiscard]] Move paired(const Op& op, std::size_t place, Window window) const {
    Move move{length(op, op.sources[place], window), locate(op, op.sources[place], op.kind->sources.front(), window),
              locate(op, op.destinations[place], op.kind->destinations.front(), window)};
    if (op.kind->name == "get") {
      // The kernel has the two offsets the wrong way round.
      std::swap(move.sources.front().offset, move.destinations.front().offset);
    } else if (op.sources[place].buffer != op.sources.front().buffer) {
      throw Fault("the kernel takes all its sources from the buffer of the first");
    }
    return move;
  }

  [[nodiscard]] std::uint64_t capacity(const Address& address) const {
    const Gpu& owner = program_.gpus[address.rank];
    if (address.buffer != Buffer::scratch) {
      return (address.buffer == Buffer::input ? owner.input_chunks : owner.output_chunks) * result_.chunk_bytes;
    }
    if (program_.reuses_scratch) {
      return reused_scratch_bytes * (program_.double_scratch ? 1 : 2);
    }
    return owner.scratch_chunks * result_.chunk_bytes * (program_.packets ? 2 : 1);
  }

  void account(const Move& move, const std::vector<Address>& addresses) {
    for (const Address& address : addresses) {
      const std::uint64_t end = address.offset + move.bytes * (address.packets ? 2 : 1);
      if (end > capacity(address)) {
        throw Fault(fmt::format("it goes past the end of the {} of gpu {}", name_of(address.buffer), address.rank));
      }
      if (end > whole_op + 1) {
        throw Fault("its offsets overflow the runtime's 32 bits");
      }
      result_.cell_bytes = std::gcd(result_.cell_bytes, std::gcd(address.offset, move.bytes));
      traffic_ += move.bytes;
      most_scratch_used_ = std::max(most_scratch_used_, address.buffer == Buffer::scratch ? end : 0);
    }
  }

  const Program& program_;
  std::uint64_t slot_bytes_;
  Unrolled result_;
  std::uint64_t block_count_ = 0;
  std::uint64_t action_count_ = 0;
  std::uint64_t extent_ = 0;
  std::uint64_t traffic_ = 0;
  std::uint64_t most_scratch_used_ = 0;
};

}  // namespace

std::uint64_t scratch_slot_bytes(const Program& program) {
  const std::uint64_t chunks = program.gpus.front().scratch_chunks;
  if (!program.reuses_scratch || chunks == 0) {
    return 0;
  }
  const std::uint64_t share = (reused_scratch_bytes / (program.double_scratch ? 2 : 1) + chunks - 1) / chunks;
  return (share + program.alignment - 1) / program.alignment * program.alignment;
}

Unrolled unroll(const Program& program, std::uint64_t chunk_bytes) { return Unroller(program, chunk_bytes).take(); }

}  // namespace topoplan::write::msccl
