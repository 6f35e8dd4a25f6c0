#include "write/mscclpp/memory.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace topoplan::write::msccl {

void Clock::join(const Clock& other) {
  epochs.resize(std::max(epochs.size(), other.epochs.size()));
  std::uint32_t* mine = epochs.data();
  const std::uint32_t* theirs = other.epochs.data();
  for (std::size_t actor = 0, count = other.epochs.size(); actor < count; ++actor) {
    mine[actor] = theirs[actor] > mine[actor] ? theirs[actor] : mine[actor];
  }
  if (!other.reads.empty()) {
    std::vector<std::uint32_t> both;
    std::set_union(reads.begin(), reads.end(), other.reads.begin(), other.reads.end(), std::back_inserter(both));
    reads = std::move(both);
  }
}

Memory::Memory(const Program& program, const Unrolled& unrolled)
    : program_(program),
      unrolled_(unrolled),
      cells_per_chunk_(unrolled.chunk_bytes / unrolled.cell_bytes),
      cells_(program.gpus.size()) {}

std::uint64_t Memory::cells_in(Buffer buffer) const {
  const Gpu& gpu = program_.gpus.front();
  return cells_per_chunk_ * (buffer == Buffer::input ? gpu.input_chunks : gpu.output_chunks);
}

Memory::Cell& Memory::at(const Spot& spot, std::uint32_t call) {
  const Address& address = spot.address;
  Buffer buffer = address.buffer;
  std::uint64_t place = address.offset / unrolled_.cell_bytes + spot.cell;
  if (program_.in_place && buffer != Buffer::scratch) {
    // The smaller buffer is the rank's shard of the larger.
    place += cells_in(buffer) < program_.chunks() * cells_per_chunk_ ? address.rank * cells_in(buffer) : 0;
    buffer = Buffer::input;
  }
  std::vector<Cell>& cells =
      cells_[address.rank].at(static_cast<std::size_t>(buffer) + (address.alternates ? call % 2 : 0));
  if (place >= cells.size()) {
    cells.resize(place + 1);
  }
  return cells[place];
}

void Memory::require_before(const Access& earlier, bool wrote, const Viewpoint& view, bool writes,
                            const Spot& spot) const {
  const auto covers = [&](const Clock& clock) {
    return (earlier.actor < clock.epochs.size() && clock.epochs[earlier.actor] > earlier.epoch) ||
           (!wrote && std::binary_search(clock.reads.begin(), clock.reads.end(), earlier.id));
  };
  if (earlier.id != 0 && earlier.id != view.access.id && !covers(view.known) && !covers(view.from_packets)) {
    throw Fault(fmt::format("data race on {}: nothing orders the {} by {} and the {} by {}", describe(spot),
                            wrote ? "write" : "read", describe(earlier), writes ? "write" : "read",
                            describe(view.access)));
  }
}

Memory::Symbol Memory::read(const Spot& spot, const Viewpoint& view) {
  Cell& cell = at(spot, view.access.call);
  if (!spot.address.packets) {
    require_before(cell.write, true, view, false, spot);
  }
  cell.reads.push_back(view.access);
  return spot.address.packets == (cell.packet != nullptr) ? cell.symbol : Symbol{};
}

void Memory::write(const Spot& spot, const Viewpoint& view, Symbol symbol, const std::shared_ptr<const Clock>& packet) {
  Cell& cell = at(spot, view.access.call);
  if (packet && cell.packet && cell.write.call == view.access.call) {
    // A multicast returns a packet to its own slot. That changes nothing, but must be over before the slot is reused.
    const std::vector<std::uint32_t>& made_from = view.from_packets.reads;
    if (symbol == cell.symbol && std::binary_search(made_from.begin(), made_from.end(), cell.write.id)) {
      cell.reads.push_back(view.access);
      cell.reads.back().id = ++last_id_;
      return;
    }
    throw Fault(fmt::format("{} gets packets from both {} and {}, whose flags are the same", describe(spot),
                            describe(cell.write), describe(view.access)));
  }
  // Any read is already known to follow the write before it.
  if (cell.reads.empty()) {
    require_before(cell.write, true, view, true, spot);
  }
  for (const Access& earlier : cell.reads) {
    require_before(earlier, false, view, true, spot);
  }
  cell.symbol = symbol;
  cell.write = view.access;
  cell.reads.clear();
  cell.packet = packet;
}

bool Memory::packets_arrived(const Move& move, std::uint32_t call) {
  for (const Address& source : move.sources) {
    for (std::uint64_t half = 0; source.packets && half < 2 * move.bytes / unrolled_.cell_bytes; ++half) {
      const Cell& cell = at({source, half}, call);
      if (cell.packet && cell.write.call > call) {
        throw Fault(fmt::format("data race on {}: {} can overwrite packets that call {} has yet to read",
                                describe(Spot{source, half}), describe(cell.write), call + 1));
      }
      if (!cell.packet || cell.write.call != call) {
        return false;
      }
    }
  }
  return true;
}

Memory::Symbol Memory::sum_sources(const Move& move, std::uint64_t cell, Viewpoint& view) {
  std::optional<Symbol> sum;
  for (const Address& source : move.sources) {
    Symbol term = read({source, source.packets ? 2 * cell : cell}, view);
    if (source.packets) {
      term = read({source, 2 * cell + 1}, view) == term ? term : Symbol{};
      view.from_packets.join(*at({source, 2 * cell}, view.access.call).packet);
    }
    if (sum) {
      const bool adds_up = sum->ranks != 0 && term.ranks != 0 && (sum->ranks & term.ranks) == 0 &&
                           sum->cell == term.cell && sum->call == term.call;
      term.ranks = adds_up ? term.ranks | sum->ranks : 0;
    }
    sum = term;
  }
  return sum.value_or(Symbol{});
}

void Memory::perform(const Move& move, Access access, const Clock& known, const Clock& launch, Clock& learnt) {
  for (std::uint64_t cell = 0; cell < move.bytes / unrolled_.cell_bytes; ++cell) {
    access.id = ++last_id_;
    Viewpoint view{access, known};
    const Symbol sum = sum_sources(move, cell, view);
    learnt.join(view.from_packets);
    std::shared_ptr<Clock> packet;
    for (const Address& destination : move.destinations) {
      input_overwritten_ = input_overwritten_ || (!program_.in_place && destination.buffer == Buffer::input);
      if (!destination.packets) {
        write({destination, cell}, view, sum);
        continue;
      }
      if (!packet) {
        packet = std::make_shared<Clock>(view.from_packets);
        packet->join({launch.epochs, {access.id}});
      }
      write({destination, 2 * cell}, view, sum, packet);
      write({destination, 2 * cell + 1}, view, sum, packet);
    }
  }
}

Memory::Symbol Memory::expected(std::uint32_t rank, std::uint64_t cell, std::uint32_t call) const {
  const std::uint64_t ranks = program_.gpus.size();
  const std::uint64_t shard = program_.chunks() * cells_per_chunk_ / ranks;
  const std::uint64_t all = ~std::uint64_t{0} >> (most_gpus - ranks);
  switch (program_.collective) {
    case Collective::allgather:
      return {std::uint64_t{1} << (cell / shard), cell % shard, call};
    case Collective::alltoall:
      return {std::uint64_t{1} << (cell / shard), rank * shard + cell % shard, call};
    case Collective::reducescatter:
      return {all, rank * shard + cell, call};
    default:
      return {all, cell, call};
  }
}

void Memory::change_call(std::uint32_t rank, Access access, const Clock& known) {
  access.id = ++last_id_;
  const Viewpoint view{access, known};
  for (std::uint64_t cell = 0; cell < cells_in(Buffer::output); ++cell) {
    const Spot spot{{rank, Buffer::output}, cell};
    if (access.call > 0) {
      const std::uint32_t call = access.call - 1;
      if (const Symbol found = read(spot, view); found != expected(rank, cell, call)) {
        throw Fault(fmt::format("wrong result: after call {}, {} holds {}, and should hold {}", call + 1,
                                describe(spot), describe(found, call), describe(expected(rank, cell, call), call)));
      }
    }
    write(spot, view, {});
  }
  for (std::uint64_t cell = 0; cell < cells_in(Buffer::input); ++cell) {
    write({{rank, Buffer::input}, cell}, view, {std::uint64_t{1} << rank, cell, access.call});
  }
}

std::string Memory::describe(const Access& access) const {
  if (access.action == nullptr) {
    return fmt::format("the caller on gpu {} before call {}", access.actor - unrolled_.blocks.size(), access.call + 1);
  }
  const UnrolledBlock& block = unrolled_.blocks[access.actor];
  return fmt::format("{} in call {}", name_of_op(block.rank, block.id, access.action->number, *access.action->op),
                     access.call + 1);
}

std::string Memory::describe(const Spot& spot) const {
  const Address& address = spot.address;
  const std::uint64_t slot = address.buffer == Buffer::scratch ? scratch_slot_bytes(program_) : 0;
  const std::uint64_t stride = slot != 0 ? std::min(slot, unrolled_.chunk_bytes) : unrolled_.chunk_bytes;
  return fmt::format("{} chunk {} of gpu {}", name_of(address.buffer),
                     (address.offset + spot.cell * unrolled_.cell_bytes) / stride / (address.packets ? 2 : 1),
                     address.rank);
}

std::string Memory::describe(const Symbol& symbol, std::uint32_t call) const {
  std::vector<std::size_t> ranks;
  for (std::size_t rank = 0; rank < program_.gpus.size(); ++rank) {
    if ((symbol.ranks >> rank & 1U) != 0) {
      ranks.push_back(rank);
    }
  }
  if (ranks.empty()) {
    return "unwritten memory, or a sum with a repeated or misplaced term";
  }
  const std::uint64_t within = symbol.cell % cells_per_chunk_ * unrolled_.cell_bytes;
  return fmt::format("input chunk {}{} of gpu {}{}", symbol.cell / cells_per_chunk_,
                     within == 0 ? "" : fmt::format(" (from byte {})", within), fmt::join(ranks, " + "),
                     symbol.call == call ? "" : " from another call");
}

}  // namespace topoplan::write::msccl
