#include "run/execute/combine.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <vector>
#include "topoplan/error.hpp"

namespace topoplan {

using namespace run::execution;

namespace {

/// Runs on an odd number of copies at an odd address, so that the vector loop and its tail are both used.
template <typename T>
T combined(ElementType type, Reduction reduction, T left, T right) {
  constexpr std::size_t count = 37;
  std::vector<std::byte> lefts(1 + count * sizeof(T));
  std::vector<std::byte> rights(lefts.size());
  for (std::size_t i = 0; i < count; ++i) {
    std::memcpy(&lefts[1 + i * sizeof(T)], &left, sizeof(T));
    std::memcpy(&rights[1 + i * sizeof(T)], &right, sizeof(T));
  }
  combiner(type, reduction)(&lefts[1], &lefts[1], &rights[1], count * sizeof(T));
  EXPECT_EQ(std::memcmp(&lefts[1], &lefts[1 + sizeof(T)], (count - 1) * sizeof(T)), 0);
  T result{};
  std::memcpy(&result, &lefts[1], sizeof(T));
  return result;
}

template <typename T>
void expect_arithmetic(ElementType type) {
  using Limits = std::numeric_limits<T>;
  EXPECT_EQ(size_of(type), sizeof(T));
  EXPECT_EQ(combined<T>(type, Reduction::sum, 7, 9), T{16});
  EXPECT_EQ(combined<T>(type, Reduction::product, 7, 9), T{63});
  EXPECT_EQ(combined<T>(type, Reduction::min, Limits::max(), Limits::lowest()), Limits::lowest());
  EXPECT_EQ(combined<T>(type, Reduction::max, Limits::lowest(), Limits::max()), Limits::max());
  if constexpr (Limits::is_integer) {
    EXPECT_EQ(combined<T>(type, Reduction::sum, Limits::max(), 1), Limits::lowest());
    EXPECT_EQ(combined<T>(type, Reduction::product, Limits::max(), Limits::max()), T{1});
  }
}

TEST(Combine, KnowsEveryType) {
  expect_arithmetic<std::int8_t>(ElementType::int8);
  expect_arithmetic<std::uint8_t>(ElementType::uint8);
  expect_arithmetic<std::int16_t>(ElementType::int16);
  expect_arithmetic<std::uint16_t>(ElementType::uint16);
  expect_arithmetic<std::int32_t>(ElementType::int32);
  expect_arithmetic<std::uint32_t>(ElementType::uint32);
  expect_arithmetic<std::int64_t>(ElementType::int64);
  expect_arithmetic<std::uint64_t>(ElementType::uint64);
  expect_arithmetic<float>(ElementType::float32);
  expect_arithmetic<double>(ElementType::float64);
  expect_arithmetic<long double>(ElementType::long_double);
}

TEST(Combine, GivesTheSameBitsInEitherOrder) {
  const std::vector<float> values{0.0F, -0.0F, 1.5F, INFINITY, -INFINITY, std::nanf("1"), -std::nanf("2")};
  for (const Reduction reduction : {Reduction::sum, Reduction::product, Reduction::min, Reduction::max}) {
    for (const float a : values) {
      for (const float b : values) {
        const float result = combined(ElementType::float32, reduction, a, b);
        EXPECT_EQ(std::bit_cast<std::uint32_t>(result),
                  std::bit_cast<std::uint32_t>(combined(ElementType::float32, reduction, b, a)));
        EXPECT_TRUE(std::isnan(result) || !std::isunordered(a, b));
      }
    }
  }
  EXPECT_TRUE(std::signbit(combined(ElementType::float64, Reduction::min, 0.0, -0.0)));
  EXPECT_FALSE(std::signbit(combined(ElementType::float64, Reduction::max, 0.0, -0.0)));
}

TEST(Combine, RefusesTheTypesThatOnlyGpusHave) {
  EXPECT_THROW(run::execution::combiner(ElementType::bfloat16, Reduction::sum), Error);
}

}  // namespace
}  // namespace topoplan
