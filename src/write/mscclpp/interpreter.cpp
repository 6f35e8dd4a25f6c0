#include "write/mscclpp/interpreter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <numeric>
#include <set>

#include "base/interruption.hpp"
#include "write/mscclpp/memory.hpp"

namespace topoplan::write::msccl {
namespace {

using SharedClock = std::shared_ptr<const Clock>;

/// One thread's use of a counter.
struct Turn {
  std::uint32_t actor = 0;
  std::uint32_t epoch = 0;
  std::size_t thread = 0;
  const Action* action = nullptr;
};

/// A semaphore, or one direction of a channel.
struct Counter {
  std::string name;
  std::uint64_t first_value = 0;
  std::uint64_t unspent = 0;  ///< Of the first value.
  std::deque<SharedClock> signals{};
  Turn last_signal{};
  Turn last_wait{};
};

struct BlockState {
  std::size_t next = 0;
  std::size_t next_id = 0;  ///< Within a wait.
  bool at_barrier = false;
  bool done = false;
  std::uint32_t epoch = 0;
  SharedClock known;                             ///< To all its threads.
  std::map<std::size_t, SharedClock> by_thread;  ///< To those that have waited since they last all met.
  Clock from_packets;
};

struct RankState {
  std::uint32_t first_block = 0;
  std::uint32_t call = 0;
  std::size_t running = 0;
  SharedClock launch;
  std::vector<Counter*> outward;  ///< By channel.
  std::vector<Counter*> inward;
  std::vector<Counter*> semaphores;
  std::map<std::uint32_t, std::vector<std::uint32_t>> at_barrier;
};

class Interpreter {
 public:
  Interpreter(const Program& program, std::uint64_t chunk_bytes)
      : program_(program),
        unrolled_(unroll(program, chunk_bytes)),
        memory_(program, unrolled_),
        calls_(program.double_scratch ? 4 : 2),
        blocks_(unrolled_.blocks.size()),
        ranks_(program.gpus.size()) {
    for (std::uint32_t rank = 0, first = 0; rank < ranks_.size(); first += count_of(program.gpus[rank++].blocks)) {
      ranks_[rank].first_block = first;
      connect(rank);
      begin_call(rank, {.epochs = std::vector<std::uint32_t>(blocks_.size() + ranks_.size())});
    }
  }

  /// Returns whether an input was overwritten.
  bool run() {
    for (bool moved = true; moved;) {
      moved = false;
      for (std::uint32_t actor = 0; actor < blocks_.size(); ++actor) {
        while (step(actor)) {
          moved = true;
        }
      }
    }
    require_all_done();
    for (const auto& [key, counter] : counters_) {
      if (const std::uint64_t left = counter.unspent + counter.signals.size(); left != counter.first_value) {
        throw Fault(fmt::format("the signals and waits on {} do not balance: after {} calls it has gone from {} to {}",
                                counter.name, calls_, counter.first_value, left));
      }
    }
    return memory_.input_overwritten();
  }

 private:
  void connect(std::uint32_t rank) {
    const auto counter = [&](std::uint32_t from, std::uint32_t to, std::uint32_t ordinal) {
      Counter& found = counters_[{from, to, ordinal}];
      found.name = from == to ? fmt::format("semaphore {} of gpu {}", ordinal, to)
                              : fmt::format("channel {} of those from gpu {} to gpu {}", ordinal, from, to);
      return &found;
    };
    RankState& state = ranks_[rank];
    std::vector<std::uint32_t> so_far(ranks_.size());
    for (const std::uint32_t peer : program_.gpus[rank].channels) {
      state.outward.push_back(counter(rank, peer, so_far[peer]));
      state.inward.push_back(counter(peer, rank, so_far[peer]++));
    }
    for (const std::uint32_t value : program_.gpus[rank].semaphores) {
      state.semaphores.push_back(counter(rank, rank, so_far[rank]++));
      state.semaphores.back()->first_value = state.semaphores.back()->unspent = value;
    }
  }

  /// A rank's calls are on one stream, so each starts once all blocks of its last have ended. Other ranks may lag.
  void begin_call(std::uint32_t rank, Clock known) {
    RankState& state = ranks_[rank];
    const auto caller = static_cast<std::uint32_t>(blocks_.size() + rank);
    memory_.change_call(rank, {.actor = caller, .epoch = state.call, .call = state.call}, known);
    if (state.call == calls_) {
      return;
    }
    known.epochs[caller] = state.call + 1;
    state.launch = std::make_shared<const Clock>(std::move(known));
    state.running = program_.gpus[rank].blocks.size();
    for (std::size_t id = 0; id < state.running; ++id) {
      BlockState& block = blocks_[state.first_block + id];
      block.next = 0;
      block.done = false;
      block.known = state.launch;
    }
  }

  void end_block(std::uint32_t actor) {
    sync_threads(actor);
    blocks_[actor].done = true;
    const std::uint32_t rank = unrolled_.blocks[actor].rank;
    RankState& state = ranks_[rank];
    if (--state.running == 0) {
      Clock known;
      for (std::size_t id = 0; id < program_.gpus[rank].blocks.size(); ++id) {
        known.join(*blocks_[state.first_block + id].known);
      }
      ++state.call;
      begin_call(rank, std::move(known));
    }
  }

  /// Returns whether anything happened.
  bool step(std::uint32_t actor) {
    allow_interruption();
    BlockState& block = blocks_[actor];
    const std::vector<Action>& actions = unrolled_.blocks[actor].actions;
    if (block.done || block.at_barrier) {
      return false;
    }
    if (block.next == actions.size()) {
      end_block(actor);
      return true;
    }
    const Action& action = actions[block.next];
    bool completed = true;
    switch (action.op->kind->role) {
      case Role::sync_threads:
        sync_threads(actor);
        break;
      case Role::barrier:
        arrive(actor, *action.op);
        return true;
      case Role::signal:
      case Role::release:
        signal(actor, action);
        break;
      case Role::wait:
      case Role::acquire:
        completed = wait(actor, action);
        break;
      default:
        completed = move_data(actor, action);
    }
    block.next += completed ? 1 : 0;
    return completed;
  }

  void sync_threads(std::uint32_t actor) {
    BlockState& block = blocks_[actor];
    Clock known = *block.known;
    for (const auto& [thread, clock] : block.by_thread) {
      known.join(*clock);
    }
    known.join(block.from_packets);
    known.epochs[actor] = ++block.epoch;
    block.known = std::make_shared<const Clock>(std::move(known));
    block.by_thread.clear();
    block.from_packets = {};
  }

  void arrive(std::uint32_t actor, const Op& op) {
    sync_threads(actor);
    if (op.barrier_blocks == 1) {
      ++blocks_[actor].next;
      return;
    }
    std::vector<std::uint32_t>& arrived = ranks_[unrolled_.blocks[actor].rank].at_barrier[op.barrier];
    arrived.push_back(actor);
    blocks_[actor].at_barrier = true;
    if (arrived.size() < op.barrier_blocks) {
      return;
    }
    const auto known = std::make_shared<Clock>();
    for (const std::uint32_t member : arrived) {
      known->join(*blocks_[member].known);
      blocks_[member].known = known;
      blocks_[member].at_barrier = false;
      ++blocks_[member].next;
    }
    arrived.clear();
  }

  [[nodiscard]] Counter& counter_of(std::uint32_t actor, const Op& op, std::size_t thread) const {
    const UnrolledBlock& block = unrolled_.blocks[actor];
    const RankState& rank = ranks_[block.rank];
    if (op.kind->role == Role::release || op.kind->role == Role::acquire) {
      return *rank.semaphores[op.ids[thread]];
    }
    const std::uint32_t channel = program_.gpus[block.rank].blocks[block.id].channels[op.ids[thread]];
    return *(op.kind->role == Role::signal ? rank.outward : rank.inward)[channel];
  }

  [[nodiscard]] SharedClock known_to(std::uint32_t actor, std::size_t thread) const {
    const BlockState& block = blocks_[actor];
    const auto own = block.by_thread.find(thread);
    return own != block.by_thread.end() ? own->second : block.known;
  }

  [[nodiscard]] std::string name(std::uint32_t actor, const Action& action) const {
    return name_of_op(unrolled_.blocks[actor].rank, unrolled_.blocks[actor].id, action.number, *action.op);
  }

  void take_turn(const Counter& counter, Turn& last, const Turn& turn) const {
    const bool same_thread = last.actor == turn.actor && last.thread == turn.thread;
    if (last.action != nullptr && !same_thread && known_to(turn.actor, turn.thread)->epochs[last.actor] <= last.epoch) {
      throw Fault(fmt::format("{} and {} use {} in no fixed order, so which signal meets which wait is left to chance",
                              name(last.actor, *last.action), name(turn.actor, *turn.action), counter.name));
    }
    last = turn;
  }

  void signal(std::uint32_t actor, const Action& action) {
    for (std::size_t thread = 0; thread < action.op->ids.size(); ++thread) {
      Counter& counter = counter_of(actor, *action.op, thread);
      take_turn(counter, counter.last_signal, {actor, blocks_[actor].epoch, thread, &action});
      counter.signals.push_back(known_to(actor, thread));
    }
  }

  bool wait(std::uint32_t actor, const Action& action) {
    BlockState& block = blocks_[actor];
    for (std::size_t& thread = block.next_id; thread < action.op->ids.size(); ++thread) {
      Counter& counter = counter_of(actor, *action.op, thread);
      if (counter.unspent == 0 && counter.signals.empty()) {
        return false;
      }
      take_turn(counter, counter.last_wait, {actor, block.epoch, thread, &action});
      if (counter.unspent > 0) {
        --counter.unspent;
        continue;
      }
      Clock known = *known_to(actor, thread);
      known.join(*counter.signals.front());
      counter.signals.pop_front();
      block.by_thread[thread] = std::make_shared<const Clock>(std::move(known));
    }
    block.next_id = 0;
    return true;
  }

  bool move_data(std::uint32_t actor, const Action& action) {
    BlockState& block = blocks_[actor];
    const RankState& rank = ranks_[unrolled_.blocks[actor].rank];
    if (!std::all_of(action.moves.begin(), action.moves.end(),
                     [&](const Move& move) { return memory_.packets_arrived(move, rank.call); })) {
      return false;
    }
    for (const Move& move : action.moves) {
      memory_.perform(move, {actor, block.epoch, rank.call, &action}, *block.known, *rank.launch, block.from_packets);
    }
    return true;
  }

  void require_all_done() const {
    std::vector<std::uint32_t> stuck;
    for (std::uint32_t actor = 0; actor < blocks_.size(); ++actor) {
      if (!blocks_[actor].done) {
        stuck.push_back(actor);
      }
    }
    if (stuck.empty()) {
      return;
    }
    // Those that got least far are nearest to the cause.
    const auto progress = [&](std::uint32_t actor) {
      return std::tuple(ranks_[unrolled_.blocks[actor].rank].call, blocks_[actor].at_barrier, blocks_[actor].next);
    };
    const std::uint32_t actor = *std::min_element(
        stuck.begin(), stuck.end(), [&](std::uint32_t a, std::uint32_t b) { return progress(a) < progress(b); });
    const Action& action = unrolled_.blocks[actor].actions[blocks_[actor].next];
    std::string awaited = blocks_[actor].at_barrier ? "the other blocks" : "packets";
    if (!action.op->ids.empty()) {
      awaited = counter_of(actor, *action.op, blocks_[actor].next_id).name;
    }
    throw Fault(fmt::format("deadlock: in call {}, {} waits for ever for {}; blocks stuck in all: {}",
                            std::get<0>(progress(actor)) + 1, name(actor, action), awaited, stuck.size()));
  }

  const Program& program_;
  Unrolled unrolled_;
  Memory memory_;
  std::uint32_t calls_;
  std::vector<BlockState> blocks_;
  std::vector<RankState> ranks_;
  std::map<std::array<std::uint32_t, 3>, Counter> counters_;  ///< By sender, receiver and ordinal.
};

/// Without slices, pipelines and shared scratch, every size behaves alike.
std::set<std::uint64_t> chunk_sizes_to_prove(const Program& program, std::uint64_t least_size,
                                             std::uint64_t most_size) {
  constexpr std::uint64_t largest_buffer = 0xffff'ffff;
  const auto common = [&](std::uint64_t a, std::uint64_t b) { return std::min(std::lcm(a, b), largest_buffer); };
  std::uint64_t slices = 1;
  std::uint64_t unit = 1;
  std::uint64_t head_start = 0;
  for (const Gpu& gpu : program.gpus) {
    for (const Block& block : gpu.blocks) {
      for_each_op(block, [&](const Op& op, std::uint32_t) {
        slices = common(slices, op.slices);
        unit = op.kind->role == Role::pipeline ? common(unit, op.unit_bytes) : unit;
      });
    }
    for (const std::uint64_t value : gpu.semaphores) {
      head_start = std::max(head_start, value);
    }
  }
  const std::uint64_t fine = common(program.alignment * slices, 1);
  const std::uint64_t slot = scratch_slot_bytes(program);
  const std::uint64_t half_unit = common(unit > 1 ? unit : std::max<std::uint64_t>(slot, 1), 2 * fine) / 2;
  const std::uint64_t most = std::min(most_size, largest_buffer) / program.chunks();
  const std::uint64_t least = least_size == 0 ? 1 : (least_size - 1) / program.chunks() + 1;
  // The coarser the steps, the fewer the cells.
  const auto allowed_near = [&](std::uint64_t wanted) {
    for (const std::uint64_t step : {wanted < half_unit ? fine : half_unit, fine, program.alignment}) {
      const std::uint64_t size = std::min((std::min(wanted, most) + step - 1) / step, most / step) * step;
      if (size >= least) {
        return size;
      }
    }
    throw Fault("no size from min_message_size to max_message_size, and under 4 GiB, divides into its chunks");
  };
  std::set sizes{allowed_near(least)};
  if (unit > 1 || slot > 0) {
    // It ends in half a unit, so that a short last turn is tried as well.
    const std::uint64_t units = std::max(head_start, slot / (2 * half_unit)) + 1;
    sizes.insert(allowed_near(std::max(least, (2 * units + 1) * half_unit)));
  }
  return sizes;
}

Proof prove_between(const Program& program, std::uint64_t least_size, std::uint64_t most_size) {
  Proof proof;
  for (const std::uint64_t chunk_bytes : chunk_sizes_to_prove(program, least_size, most_size)) {
    proof.sizes.emplace_back(chunk_bytes * program.chunks());
    try {
      proof.input_overwritten = Interpreter(program, chunk_bytes).run() || proof.input_overwritten;
    } catch (const Fault& fault) {
      throw Fault(fmt::format("{} (at a size of {})", fault.what(), to_string(proof.sizes.back())));
    }
  }
  return proof;
}

}  // namespace

Proof prove_program(const Program& program) {
  try {
    return prove_between(program, program.least_size, program.most_size);
  } catch (const Error& too_large) {
    // A proof for all sizes covers the plan's own, but a fault at a size that it does not claim shows nothing.
    try {
      return prove_between(program, 0, Program().most_size);
    } catch (const Fault&) {
      throw too_large;
    }
  }
}

}  // namespace topoplan::write::msccl
