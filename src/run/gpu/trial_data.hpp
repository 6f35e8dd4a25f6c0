// Random inputs for all ranks of a collective, and the one result that is right.
//
// What is summed are whole numbers, small enough that every partial sum is exact in the element's type (int32 wraps).
// So the order of the sums does not matter, and results are compared bit for bit. The host holds a few MiB at a time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/range.hpp"
#include "run/gpu/work_graph.hpp"
#include "topoplan/schedule.hpp"

namespace topoplan::run::gpu {

class TrialData {
 public:
  using Write = std::function<void(const Site&, std::span<const std::byte>)>;
  using Read = std::function<void(const Site&, std::span<std::byte>)>;

  /// Ignores the steps. Throws Error if a sum's size or shards are no whole elements, or if it has more ranks than the
  /// type can count: 256 for bfloat16, and 2,048 for float16.
  TrialData(const Schedule& schedule, ElementType element, std::uint32_t seed);

  [[nodiscard]] std::uint64_t buffer_bytes(std::uint32_t rank, execution::Buffer buffer) const;
  void write_inputs(const Write& write) const;
  /// The elements, over all ranks' outputs, that differ from the right result.
  [[nodiscard]] std::uint64_t count_wrong(const Read& read) const;

 private:
  /// A range of the logical vector, and the places that hold it.
  struct Piece {
    Range range;
    std::vector<Site> sites;
  };

  void lay_out(const Schedule& schedule);
  void draw_tables();
  /// Of one rank's input, the part that starts at `offset` is a stretch of the table that starts at this byte.
  [[nodiscard]] std::size_t table_offset(std::uint32_t rank, std::uint64_t offset) const;
  [[nodiscard]] std::span<const std::byte> input(std::uint32_t rank, Range block) const;
  void compute_result(Range block, std::vector<std::byte>& result) const;

  ElementType element_;
  std::uint32_t seed_;
  std::uint32_t ranks_;
  bool sums_;
  std::vector<Piece> inputs_;
  std::vector<Piece> outputs_;
  std::vector<std::array<std::uint64_t, 3>> buffer_bytes_;
  std::vector<std::uint32_t> numbers_;  ///< In two's complement.
  std::vector<std::byte> encoded_;      ///< The same as elements or, if nothing is summed, any bytes.
};

}  // namespace topoplan::run::gpu
