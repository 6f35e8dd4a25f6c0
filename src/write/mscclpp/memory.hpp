// The GPUs' buffers, holding symbols in place of numbers, and who last touched each cell. An access that is not known
// to come after the conflicting ones before it is a race, whichever of them happened to be run first.
#pragma once

#include <array>
#include <memory>

#include "write/mscclpp/unroll.hpp"

namespace topoplan::write::msccl {

/// What is known to be over. An actor is a thread block or, after all those, the caller on one rank. Its epochs are
/// the stretches between the points at which all its threads meet.
struct Clock {
  std::vector<std::uint32_t> epochs{};  ///< How many of each actor's.
  std::vector<std::uint32_t> reads{};   ///< Sorted ids of further reads, from which packets that arrived were made.

  void join(const Clock& other);
};

struct Access {
  std::uint32_t actor = 0;
  std::uint32_t epoch = 0;
  std::uint32_t call = 0;
  const Action* action = nullptr;  ///< None for the caller.
  std::uint32_t id = 0;            ///< Shared by the reads and writes that make one cell of a move. 0 for no access.
};

/// Every method throws Fault on a race or a wrong result.
class Memory {
 public:
  Memory(const Program& program, const Unrolled& unrolled);

  /// The caller's turn before call `access.call`: it reads the result of the last, and overwrites both buffers.
  void change_call(std::uint32_t rank, Access access, const Clock& known);
  [[nodiscard]] bool packets_arrived(const Move& move, std::uint32_t call);
  /// A packet has no fence, so it vouches only for its own data and for what was known at its kernel's `launch`.
  /// What the packets read here vouch for is added to `learnt`.
  void perform(const Move& move, Access access, const Clock& known, const Clock& launch, Clock& learnt);
  /// Whether a plan that is not in place has written to an input.
  [[nodiscard]] bool input_overwritten() const { return input_overwritten_; }

 private:
  /// The sum over some ranks of one cell of their inputs in one call. With no ranks, it is of no use.
  struct Symbol {
    std::uint64_t ranks = 0;
    std::uint64_t cell = 0;
    std::uint32_t call = 0;

    bool operator==(const Symbol&) const = default;
  };
  struct Cell {
    Symbol symbol;
    Access write;
    std::vector<Access> reads;
    std::shared_ptr<const Clock> packet;  ///< If it holds one, flagged with the call of `write`.
  };
  /// One cell of an address.
  struct Spot {
    Address address;
    std::uint64_t cell;
  };
  struct Viewpoint {
    Access access;
    const Clock& known;
    Clock from_packets{};
  };

  Cell& at(const Spot& spot, std::uint32_t call);
  Symbol read(const Spot& spot, const Viewpoint& view);
  void write(const Spot& spot, const Viewpoint& view, Symbol symbol, const std::shared_ptr<const Clock>& packet = {});
  void require_before(const Access& earlier, bool wrote, const Viewpoint& view, bool writes, const Spot& spot) const;
  Symbol sum_sources(const Move& move, std::uint64_t cell, Viewpoint& view);
  [[nodiscard]] std::uint64_t cells_in(Buffer buffer) const;
  [[nodiscard]] Symbol expected(std::uint32_t rank, std::uint64_t cell, std::uint32_t call) const;
  [[nodiscard]] std::string describe(const Access& access) const;
  [[nodiscard]] std::string describe(const Spot& spot) const;
  [[nodiscard]] std::string describe(const Symbol& symbol, std::uint32_t call) const;

  const Program& program_;
  const Unrolled& unrolled_;
  std::uint64_t cells_per_chunk_;
  std::vector<std::array<std::vector<Cell>, 4>> cells_;  ///< By rank: input, output and two of scratch.
  std::uint32_t last_id_ = 0;
  bool input_overwritten_ = false;
};

}  // namespace topoplan::write::msccl
