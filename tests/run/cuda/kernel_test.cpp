// The sum kernel against arithmetic that shares nothing with it.
#include <bit>
#include <cmath>
#include <cstring>
#include <random>

#include "run/cuda/graph_executor.hpp"
#include "run/cuda/on_gpus.hpp"

namespace topoplan::test {
namespace {

using GpuKernels = OnGpus;

/// A binary float of 16 bits, by its definition.
struct SmallFloat {
  int fraction_bits;
  int bias;

  [[nodiscard]] float value(std::uint32_t bits) const {
    const auto exponent = static_cast<int>((bits & 0x7FFFU) >> fraction_bits);
    const std::uint32_t fraction = bits & ((1U << fraction_bits) - 1);
    const auto whole = static_cast<float>(exponent == 0 ? fraction : fraction + (1U << fraction_bits));
    return std::ldexp((bits & 0x8000U) != 0 ? -whole : whole, std::max(exponent, 1) - bias - fraction_bits);
  }

  /// Ties go to the even neighbour.
  [[nodiscard]] std::uint32_t nearest(float number) const {
    const int exponent = number == 0 ? 1 : std::max(std::ilogb(number) + bias, 1);
    const double whole = std::nearbyint(std::ldexp(double{std::abs(number)}, fraction_bits + bias - exponent));
    return (std::signbit(number) ? 0x8000U : 0) + ((exponent - 1) << fraction_bits) + static_cast<std::uint32_t>(whole);
  }
};

SmallFloat small_float(ElementType element) {
  return element == ElementType::float16 ? SmallFloat{10, 15} : SmallFloat{7, 127};
}

/// Floats of either sign, from 0 to 2, with some zeros.
std::uint32_t random_bits(ElementType element, std::mt19937& random) {
  if (element == ElementType::int32) {
    return static_cast<std::uint32_t>(random());
  }
  const float size = std::ldexp(std::uniform_real_distribution<float>(1, 2)(random), -static_cast<int>(random() % 20));
  const float number = (random() % 2 == 0 ? 1.0F : -1.0F) * (random() % 8 == 0 ? 0 : size);
  return element == ElementType::float32 ? std::bit_cast<std::uint32_t>(number) : small_float(element).nearest(number);
}

std::uint32_t right_sum(ElementType element, const std::vector<std::uint32_t>& summands) {
  std::uint32_t whole = 0;
  float real = -0.0F;
  for (const std::uint32_t bits : summands) {
    whole += bits;
    real += size_of(element) == 4 ? std::bit_cast<float>(bits) : small_float(element).value(bits);
  }
  return element == ElementType::int32     ? whole
         : element == ElementType::float32 ? std::bit_cast<std::uint32_t>(real)
                                           : small_float(element).nearest(real);
}

struct SumCase {
  ElementType element;
  std::uint32_t count;
  std::vector<std::uint64_t> offsets;  ///< In elements: the target's, then each source's.
  bool in_place = false;               ///< The first source is the target.
};

/// Each operand has a rank of its own, with wiped bytes around it that must stay so.
void expect_right_sum(const SumCase& sum, const std::vector<int>& seats, std::mt19937& random) {
  const std::size_t width = size_of(sum.element);
  const std::uint64_t room = (sum.count + 64) * width;
  const run::cuda::RankMemory memory(seats, std::vector<run::cuda::BufferSizes>(seats.size(), {0, room, 0}));
  run::gpu::Work work{
      {0, {run::execution::Buffer::output, sum.offsets[0] * width}}, {}, static_cast<std::uint32_t>(sum.count * width)};
  std::vector<std::vector<std::uint32_t>> summands(sum.count);
  for (std::uint32_t rank = 1; rank < sum.offsets.size(); ++rank) {
    work.sources.push_back(rank == 1 && sum.in_place
                               ? work.target
                               : run::gpu::Site{rank, {run::execution::Buffer::output, sum.offsets[rank] * width}});
    std::vector<std::byte> bytes(work.bytes);
    for (std::size_t place = 0; place < sum.count; ++place) {
      std::memcpy(&bytes[place * width], &summands[place].emplace_back(random_bits(sum.element, random)), width);
    }
    memory.write(work.sources.back(), bytes);
  }
  memory.finish();
  const run::cuda::Stream stream(seats.front());
  const run::cuda::GraphExecutor executor({{work}, {}}, memory, sum.element);
  executor.enqueue(stream);
  memory.finish();

  std::vector<std::byte> right(room, std::byte{0xFF});
  for (std::size_t place = 0; place < sum.count; ++place) {
    const std::uint32_t bits = right_sum(sum.element, summands[place]);
    std::memcpy(&right[work.target.place.offset + place * width], &bits, width);
  }
  std::vector<std::byte> found(room);
  memory.read({0, {run::execution::Buffer::output}}, found);
  EXPECT_TRUE(found == right) << "element type " << static_cast<int>(sum.element) << ", " << sum.count << " at "
                              << testing::PrintToString(sum.offsets);
}

TEST_F(GpuKernels, SumAtEveryAlignment) {
  std::mt19937 random(3);
  for (const ElementType element : run::gpu::kernel_types) {
    const std::uint64_t lanes = 16 / size_of(element);
    for (std::uint64_t target = 0; target < lanes; ++target) {
      for (std::uint64_t source = 0; source < lanes; ++source) {
        for (const std::uint32_t count : {1, 7, 45}) {
          expect_right_sum({element, count, {16 + target, target, source}, source % 2 == 0}, seats_for(3), random);
        }
      }
    }
  }
}

TEST_F(GpuKernels, SumManySourcesOverSeveralBlocks) {
  std::mt19937 random(4);
  for (const ElementType element : run::gpu::kernel_types) {
    const auto block = static_cast<std::uint32_t>(16384 / size_of(element));
    expect_right_sum({element, block, {0, 0, 0}}, seats_for(3), random);
    expect_right_sum({element, 2 * block + 1501, {3, 3, 0, 11}, true}, seats_for(4), random);
    SumCase widest{element, 1100, {1}};
    while (widest.offsets.size() <= run::gpu::max_sources) {
      widest.offsets.push_back(random() % 8);
    }
    expect_right_sum(widest, seats_for(widest.offsets.size()), random);
  }
}

}  // namespace
}  // namespace topoplan::test
