// The work of one thread of the sum kernel. It compiles for the host too, where the tests run it thread by thread.
//
// The target is cut into aligned vectors of 16 bytes, with a few single elements before and after. A source that is
// aligned otherwise than the target is read element by element. 16-bit floats are summed in 32 bits and rounded once.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "run/cuda/kernels.hpp"

#define TOPOPLAN_INLINE __host__ __device__ __forceinline__

namespace topoplan::run::cuda {

template <typename Number>
struct Plain {
  using Stored = Number;
  using Sum = Number;
  static TOPOPLAN_INLINE Sum widen(Stored stored) { return stored; }
  static TOPOPLAN_INLINE Stored narrow(Sum sum) { return sum; }
};

struct Float16 {
  using Stored = std::uint16_t;
  using Sum = float;
  static TOPOPLAN_INLINE Sum widen(Stored stored) { return __half2float(__half_raw{stored}); }
  static TOPOPLAN_INLINE Stored narrow(Sum sum) { return static_cast<__half_raw>(__float2half_rn(sum)).x; }
};

struct Bfloat16 {
  using Stored = std::uint16_t;
  using Sum = float;
  static TOPOPLAN_INLINE Sum widen(Stored stored) { return __bfloat162float(__nv_bfloat16_raw{stored}); }
  static TOPOPLAN_INLINE Stored narrow(Sum sum) { return static_cast<__nv_bfloat16_raw>(__float2bfloat16_rn(sum)).x; }
};

/// Calls `visit` with the format of this element. Unsigned sums wrap as signed ones should.
template <typename Visitor>
auto visit_format(ElementType element, Visitor visit) {
  return element == ElementType::float32    ? visit(Plain<float>())
         : element == ElementType::float16  ? visit(Float16())
         : element == ElementType::bfloat16 ? visit(Bfloat16())
                                            : visit(Plain<std::uint32_t>());
}

template <typename Format>
class SumThread {
 public:
  static TOPOPLAN_INLINE void run(const SumArguments& sum, std::uint32_t block, std::uint32_t thread) {
    const std::uint32_t to_aligned = (vector_bytes - misalignment(sum.target)) % vector_bytes;
    const std::uint32_t head = to_aligned < sum.bytes ? to_aligned : sum.bytes;
    const std::uint32_t tail = head + (sum.bytes - head) / vector_bytes * vector_bytes;
    sum_vectors(sum, head + (block * block_threads * thread_vectors + thread) * vector_bytes, tail);
    const auto own = static_cast<std::uint32_t>(thread * sizeof(Stored));
    if (block == 0 && own < head + (sum.bytes - tail)) {
      sum_element(sum, own < head ? own : tail + (own - head));
    }
  }

 private:
  using Stored = typename Format::Stored;
  using Sum = typename Format::Sum;
  static constexpr std::uint32_t lanes = vector_bytes / sizeof(Stored);
  /// Between the vectors of one thread, so that neighbouring threads touch neighbouring bytes.
  static constexpr std::uint32_t stride = block_threads * vector_bytes;

  struct alignas(vector_bytes) Vector {
    Stored lane[lanes];
  };

  static TOPOPLAN_INLINE std::uint32_t misalignment(const std::byte* place) {
    return static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(place) % vector_bytes);
  }

  static TOPOPLAN_INLINE Sum element_at(const std::byte* place) {
    return Format::widen(*reinterpret_cast<const Stored*>(place));
  }

  static TOPOPLAN_INLINE void sum_element(const SumArguments& sum, std::uint32_t offset) {
    Sum total = element_at(sum.sources[0] + offset);
    for (std::uint32_t source = 1; source < sum.source_count; ++source) {
      total += element_at(sum.sources[source] + offset);
    }
    *reinterpret_cast<Stored*>(sum.target + offset) = Format::narrow(total);
  }

  /// Those of the thread's vectors that start before `end`.
  static TOPOPLAN_INLINE void load(const std::byte* source, std::uint32_t first, std::uint32_t end,
                                   Vector (&vectors)[thread_vectors]) {
    if (misalignment(source + first) == 0) {
      for (std::uint32_t v = 0; v < thread_vectors; ++v) {
        const std::uint32_t offset = first + v * stride;
        vectors[v] = offset < end ? *reinterpret_cast<const Vector*>(source + offset) : Vector{};
      }
      return;
    }
    for (std::uint32_t v = 0; v < thread_vectors; ++v) {
      const std::uint32_t offset = first + v * stride;
      for (std::uint32_t lane = 0; lane < lanes; ++lane) {
        vectors[v].lane[lane] = offset < end ? reinterpret_cast<const Stored*>(source + offset)[lane] : Stored{};
      }
    }
  }

  static TOPOPLAN_INLINE void sum_vectors(const SumArguments& sum, std::uint32_t first, std::uint32_t end) {
    if (first >= end) {
      return;
    }
    Sum totals[thread_vectors][lanes] = {};
    for (std::uint32_t source = 0; source < sum.source_count; ++source) {
      Vector loaded[thread_vectors];
      load(sum.sources[source], first, end, loaded);
      for (std::uint32_t v = 0; v < thread_vectors; ++v) {
        for (std::uint32_t lane = 0; lane < lanes; ++lane) {
          // To start from zero would lose the sign of -0.
          const Sum summand = Format::widen(loaded[v].lane[lane]);
          totals[v][lane] = source == 0 ? summand : totals[v][lane] + summand;
        }
      }
    }
    for (std::uint32_t v = 0; v < thread_vectors; ++v) {
      Vector result;
      for (std::uint32_t lane = 0; lane < lanes; ++lane) {
        result.lane[lane] = Format::narrow(totals[v][lane]);
      }
      if (const std::uint32_t offset = first + v * stride; offset < end) {
        *reinterpret_cast<Vector*>(sum.target + offset) = result;
      }
    }
  }
};

}  // namespace topoplan::run::cuda

#undef TOPOPLAN_INLINE
