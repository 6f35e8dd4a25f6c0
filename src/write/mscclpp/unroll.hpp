// A plan at one size: pipelines unrolled, and chunks turned into the bytes that the runtime's kernel would touch.
#pragma once

#include "write/mscclpp/program.hpp"

namespace topoplan::write::msccl {

struct Address {
  std::uint32_t rank = 0;
  Buffer buffer = Buffer::input;
  std::uint64_t offset = 0;
  bool packets = false;     ///< They take twice the room of their data.
  bool alternates = false;  ///< With double scratch, every other call uses the second half.
};

/// Writes the sum of the sources to each destination.
struct Move {
  std::uint64_t bytes = 0;
  std::vector<Address> sources{};
  std::vector<Address> destinations{};
};

struct Action {
  const Op* op = nullptr;
  std::uint32_t number = 0;  ///< Of the operation in its block.
  std::vector<Move> moves{};
};

struct UnrolledBlock {
  std::uint32_t rank = 0;
  std::uint32_t id = 0;
  std::vector<Action> actions{};
};

struct Unrolled {
  std::uint64_t chunk_bytes = 0;
  std::uint64_t cell_bytes = 0;  ///< Divides every offset and length, so all bytes of a cell share one fate.
  std::vector<UnrolledBlock> blocks{};
};

/// The room for each scratch chunk of a plan that reuses the runtime's scratch. Pipelines wrap around within it.
std::uint64_t scratch_slot_bytes(const Program& program);

/// The program must have passed check_form. Throws Fault on an access out of bounds, and Error if it is too long.
Unrolled unroll(const Program& program, std::uint64_t chunk_bytes);

}  // namespace topoplan::write::msccl
