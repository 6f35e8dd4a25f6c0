// An MSCCL++ execution plan, as its JSON has it. Ids within an operation index its thread block's lists, and those
// index the GPU's.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "topoplan/schedule.hpp"

namespace topoplan::write::msccl {

/// What is wrong with a plan that could be read.
class Fault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The sizes of the arrays in the runtime's execution_common.hpp.
inline constexpr std::size_t operations_per_block = 64;
inline constexpr std::size_t channels_per_block = 16;  ///< Also of remote buffers.
inline constexpr std::size_t channels_per_operation = 8;
inline constexpr std::size_t buffers_per_operation = 10;
inline constexpr std::size_t barriers_per_gpu = 16;
inline constexpr std::size_t semaphores_per_operation = 16;
inline constexpr std::uint64_t reused_scratch_bytes = std::uint64_t{1} << 26U;
/// The runtime reads min_message_size as an int.
inline constexpr std::uint64_t most_least_size = 0x7fff'ffff;
/// The kernel moves this much at a time, and drops the low bits of an offset.
inline constexpr std::uint64_t vector_bytes = 16;
/// Our own limit: a sum's terms are the bits of one word.
inline constexpr std::size_t most_gpus = 64;

enum class Buffer : std::uint8_t { input, output, scratch };
enum class Reach : std::uint8_t { local, remote, group };
enum class Role : std::uint8_t { sync_threads, barrier, signal, wait, release, acquire, pipeline, combine, pairwise };

/// `combine` writes the sum of all sources to each destination; `pairwise` copies each source to its own destination.
/// A pattern has a letter for each buffer: l(ocal), r(emote) or g(roup, through the switch), in capitals for flagged
/// packets. A final * stands for any number of the letter before it.
struct OpKind {
  std::string_view name;
  Role role;
  std::string_view sources{};
  std::string_view destinations{};
};

/// Throws Fault if the runtime has no such operation.
const OpKind& op_kind(std::string_view name);
/// The pattern's letter for a buffer, or 0 if it has no such place.
char letter_at(std::string_view pattern, std::size_t place);

struct Chunks {
  Reach reach = Reach::local;
  Buffer buffer = Buffer::input;  ///< If local.
  std::uint32_t id = 0;           ///< Otherwise: of the remote buffer or switch channel.
  std::uint32_t index = 0;
  std::uint32_t count = 0;
};

struct Op {
  const OpKind* kind = nullptr;
  std::vector<std::uint32_t> ids{};  ///< Of channels or semaphores. Thread t of the block serves the t-th.
  std::vector<Chunks> sources{};
  std::vector<Chunks> destinations{};
  std::uint32_t slice = 0;  ///< Blocks may share an operation, each taking one slice of its bytes.
  std::uint32_t slices = 1;
  std::uint32_t barrier = 0;
  std::uint32_t barrier_blocks = 0;
  std::uint32_t unit_bytes = 0;  ///< A pipeline runs its body once for each unit of `pipeline_chunks` chunks.
  std::uint32_t pipeline_chunks = 0;
  std::vector<Op> body{};
};

struct Block {
  std::vector<Op> ops;
  std::vector<std::uint32_t> channels;
  std::vector<std::uint32_t> groups;
  std::vector<std::uint32_t> remotes;
};

struct RemoteBuffer {
  std::uint32_t rank = 0;
  Buffer buffer = Buffer::input;

  bool operator==(const RemoteBuffer&) const = default;
};

/// A switch channel: one buffer of several ranks, behind one multicast address.
struct Group {
  Buffer buffer = Buffer::input;
  std::vector<std::uint32_t> ranks;

  bool operator==(const Group&) const = default;
};

struct Gpu {
  std::uint32_t input_chunks = 0;
  std::uint32_t output_chunks = 0;
  std::uint32_t scratch_chunks = 0;
  std::vector<Block> blocks;
  /// Each memory channel's peer. The k-th channel from a to b pairs with the k-th from b to a.
  std::vector<std::uint32_t> channels;
  std::vector<Group> groups;
  std::vector<RemoteBuffer> remotes;
  std::vector<std::uint32_t> semaphores;  ///< Their first values.
};

struct Program {
  std::string name;
  Collective collective = Collective::allreduce;
  bool packets = false;  ///< Protocol LL, which doubles the scratch to make room for flags.
  bool in_place = false;
  bool reuses_scratch = false;
  bool double_scratch = false;  ///< Calls take turns between two.
  std::uint64_t alignment = vector_bytes;
  std::uint64_t threads = 1024;
  std::uint64_t least_size = 0;
  std::uint64_t most_size = ~std::uint64_t{0};
  std::vector<Gpu> gpus;

  /// Of the larger of input and output.
  [[nodiscard]] std::uint64_t chunks() const;
};

/// As an id: that of the next item to be added.
template <typename Item>
std::uint32_t count_of(const std::vector<Item>& list) {
  return static_cast<std::uint32_t>(list.size());
}

/// Calls `visit(op, number)` for each operation, those in pipelines included, numbered as the runtime counts them.
template <typename Visit>
void for_each_op(const Block& block, Visit visit) {
  std::uint32_t number = 0;
  for (const Op& op : block.ops) {
    visit(op, number++);
    for (const Op& inner : op.body) {
      visit(inner, number++);
    }
  }
}

std::string_view name_of(Buffer buffer);
/// Such as "gpu 1, block 0, operation 4 (put)".
std::string name_of_op(std::size_t rank, std::size_t block, std::size_t number, const Op& op);

/// Throws Error if the text is malformed or uses what cannot be checked, and Fault if the runtime would refuse it.
Program read_program(std::string_view text, std::vector<std::string>& warnings);
/// For what our exports use: no packets, slices or shared scratch.
std::string write_program(const Program& program);
/// Throws Fault if a limit of the runtime is passed, or an id or a buffer is not what its place calls for.
void check_form(const Program& program);

}  // namespace topoplan::write::msccl
