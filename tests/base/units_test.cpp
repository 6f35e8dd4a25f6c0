#include "topoplan/units.hpp"

#include <type_traits>

#include "model/helpers.hpp"

namespace topoplan {
namespace {

static_assert(!std::is_convertible_v<Bytes, Bandwidth> && !std::is_convertible_v<double, Duration>);
static_assert(400_Gbps == 50_GBps && 1_GB / 2_GBps == 500_ms && 1_GiB > 1_GB);

TEST(Units, SizesKeepBinaryAndDecimalApart) {
  for (const char* text : {"1GiB", "1G", "1g", " 1 gib ", "1024M", "1073741824"}) {
    EXPECT_EQ(parse_bytes(text).count(), 1073741824U) << text;
  }
  EXPECT_EQ(parse_bytes("1GB").count(), 1000000000U);
  EXPECT_EQ(parse_bytes("1.5KiB").count(), 1536U);
  EXPECT_EQ(parse_bytes("18446744073709551615").count(), ~std::uint64_t{0});
}

TEST(Units, BandwidthsKeepBitsAndBytesApart) {
  for (const char* text : {"50GB/s", "400Gb/s", "400 Gbps", "400gbps", "400Gbit/s", "50e9", "50000MB/s"}) {
    EXPECT_EQ(parse_bandwidth(text).bytes_per_second(), 50e9) << text;
  }
  EXPECT_EQ(parse_bandwidth("1GiB/s").bytes_per_second(), 1073741824);
}

TEST(Units, Times) {
  for (const char* text : {"1.5us", "1500 ns", "1.5\u00b5s", "1.5usec", "0.0015ms", "1.5e-6"}) {
    EXPECT_DOUBLE_EQ(parse_duration(text).seconds(), 1.5e-6) << text;
  }
}

TEST(Units, BadTextNamesItsCause) {
  EXPECT_REFUSED(parse_bytes(""), "does not start with a number");
  EXPECT_REFUSED(parse_bytes("-1"), "negative");
  EXPECT_REFUSED(parse_bytes("1Gb"), "bits");
  EXPECT_REFUSED(parse_bytes("16EiB"), "overflows");
  EXPECT_REFUSED(parse_bytes("18446744073709551616"), "overflows");
  EXPECT_REFUSED(parse_bytes("0.5"), "whole number");
  EXPECT_REFUSED(parse_bytes("1,5GB"), "units");
  EXPECT_REFUSED(parse_bandwidth("100gb/s"), "ambiguous");
  EXPECT_REFUSED(parse_bandwidth("400"), "needs a unit");
  EXPECT_REFUSED(parse_bandwidth("400000"), "needs a unit");
  EXPECT_REFUSED(parse_bandwidth("100G"), "ambiguous");
  EXPECT_REFUSED(parse_bandwidth("nan"), "number");
  EXPECT_REFUSED(parse_duration("3 weeks"), "'weeks'");
}

TEST(Units, PrintsFourDigitsInTheFittingUnit) {
  EXPECT_EQ(to_string(1_GiB), "1 GiB");
  EXPECT_EQ(to_string(1023_B), "1023 B");
  EXPECT_EQ(to_string(171.42_GBps), "171.4 GB/s");
  EXPECT_EQ(to_string(999.99_GBps), "1 TB/s");
  EXPECT_EQ(to_string(12534_us), "12.53 ms");
}

}  // namespace
}  // namespace topoplan
