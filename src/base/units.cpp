#include "topoplan/units.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <limits>
#include <span>

#include "base/words.hpp"
#include "topoplan/error.hpp"

namespace topoplan {
namespace {

/// Text cut into its number and its unit.
class Quantity {
 public:
  Quantity(std::string_view text, std::string_view what, std::string_view examples)
      : text_(words::trim(text)), what_(what), examples_(examples) {
    const auto [end, error] = std::from_chars(text_.data(), text_.data() + text_.size(), value_);
    if (error == std::errc::result_out_of_range) {
      refuse("its number is out of range");
    }
    if (error != std::errc() || !std::isfinite(value_)) {
      refuse_with_examples("it does not start with a number");
    }
    if (std::signbit(value_)) {
      refuse("it is negative");
    }
    digits_ = text_.substr(0, static_cast<std::size_t>(end - text_.data()));
  }

  [[nodiscard]] double value() const { return value_; }
  [[nodiscard]] std::string_view digits() const { return digits_; }
  [[nodiscard]] std::string_view unit() const { return words::trim(text_.substr(digits_.size())); }

  [[noreturn]] void refuse(std::string_view cause) const {
    throw Error(fmt::format("'{:.60}' is not a {}: {}", text_, what_, cause));
  }
  [[noreturn]] void refuse_with_examples(std::string_view cause) const {
    refuse(fmt::format("{}; write it like {}", cause, examples_));
  }
  [[noreturn]] void refuse_unit() const {
    refuse_with_examples(fmt::format("'{:.20}' is not one of its units", unit()));
  }

 private:
  std::string_view text_;
  std::string_view what_;
  std::string_view examples_;
  std::string_view digits_;
  double value_ = 0;
};

/// A unit cut after its prefix: "GiB/s" is the third power of 1024, then "B/s".
struct PrefixedUnit {
  std::size_t power = 0;
  bool binary = false;
  bool capital = false;
  std::string_view rest;

  explicit PrefixedUnit(std::string_view unit) : rest(unit) {
    const std::string small = words::lower(unit);
    const std::size_t place = small.empty() ? std::string_view::npos : std::string_view("kmgtpe").find(small.front());
    if (place != std::string_view::npos) {
      power = place + 1;
      binary = small.size() > 1 && small[1] == 'i';
      capital = small.front() != unit.front();
      rest.remove_prefix(binary ? 2 : 1);
    }
  }

  [[nodiscard]] std::uint64_t factor() const {
    std::uint64_t product = 1;
    for (std::size_t i = 0; i < power; ++i) {
      product *= binary ? 1024U : 1000U;
    }
    return product;
  }
};

bool is_any_of(std::string_view word, std::initializer_list<std::string_view> choices) {
  return std::find(choices.begin(), choices.end(), word) != choices.end();
}

std::uint64_t bytes_in_unit(const Quantity& size) {
  PrefixedUnit unit(size.unit());
  if (unit.capital && unit.rest == "b") {
    size.refuse_with_examples("a small b means bits, and a size is in bytes");
  }
  if (!is_any_of(words::lower(unit.rest), {"", "b", "byte", "bytes"})) {
    size.refuse_unit();
  }
  unit.binary = unit.binary || unit.rest.empty();
  return unit.factor();
}

/// Four significant digits in the largest unit that keeps the number at 1 or more.
std::string rounded(double value, double step, std::span<const std::string_view> units) {
  std::size_t unit = 0;
  // A value that would be rounded up to the step moves on as well.
  const double last_below_step = step > 1000 ? step - 0.5 : step - 0.05;
  for (; value >= last_below_step && unit + 1 < units.size(); ++unit) {
    value = std::max(1.0, value / step);
  }
  return value < 1000 ? fmt::format("{:.4g} {}", value, units[unit]) : fmt::format("{:.0f} {}", value, units[unit]);
}

}  // namespace

Bytes parse_bytes(std::string_view text) {
  const Quantity size(text, "size", "4096, 64MiB or 1GB");
  const std::uint64_t factor = bytes_in_unit(size);
  // A double cannot hold every 64-bit count, so whole numbers do not pass through one.
  const auto whole = words::whole_number(size.digits());
  const double count = size.value() * static_cast<double>(factor);
  if (whole ? *whole > std::numeric_limits<std::uint64_t>::max() / factor : count >= 0x1p64) {
    size.refuse("it overflows 64 bits; a size must be below 16 EiB");
  }
  if (whole) {
    return Bytes(*whole * factor);
  }
  if (count != std::round(count) && (factor == 1 || count < 1)) {
    size.refuse("it is not a whole number of bytes");
  }
  return Bytes(static_cast<std::uint64_t>(std::round(count)));
}

Bandwidth parse_bandwidth(std::string_view text) {
  const Quantity rate(text, "bandwidth", "25GB/s (bytes) or 400Gb/s (bits)");
  // Bytes per second may go without a unit, as in our JSON. But 400 is meant as Gb/s or GB/s, and 400000 as Mb/s.
  constexpr double least_bare = 1e7;
  if (rate.unit().empty() && rate.value() > 0 && rate.value() < least_bare) {
    rate.refuse_with_examples("it needs a unit");
  }
  const PrefixedUnit unit(rate.unit());
  const std::string rest = words::lower(unit.rest);
  // Where all letters are small, "gb/s" may be either; "gbps" is only ever written for bits.
  const bool bits = is_any_of(rest, {"bit/s", "bits/s", "bit"}) || unit.rest == "bps" ||
                    (unit.rest == "b/s" && (unit.capital || unit.power == 0));
  const bool bytes =
      rate.unit().empty() || is_any_of(rest, {"byte/s", "bytes/s"}) || is_any_of(unit.rest, {"B/s", "B/S", "Bps"});
  if (!bits && !bytes) {
    if (is_any_of(rest, {"", "b/s", "bps"})) {
      rate.refuse_with_examples("it is ambiguous between bits and bytes");
    }
    rate.refuse_unit();
  }
  const double result = rate.value() * static_cast<double>(unit.factor()) / (bits ? 8 : 1);
  if (!std::isfinite(result)) {
    rate.refuse("its number is out of range");
  }
  return Bandwidth(result);
}

Duration parse_duration(std::string_view text) {
  // Both the micro sign and the Greek letter are in use.
  constexpr auto per_second = std::to_array<std::pair<std::string_view, double>>(
      {{"", 1}, {"s", 1}, {"ms", 1e3}, {"us", 1e6}, {"\u00b5s", 1e6}, {"\u03bcs", 1e6}, {"ns", 1e9}});
  const Quantity time(text, "time", "500ns, 1.5us, 20ms or 1s");
  std::string unit = words::lower(time.unit());
  if (unit.ends_with("sec")) {
    unit.resize(unit.size() - 2);
  }
  for (const auto& [name, divisor] : per_second) {
    if (unit == name) {
      return Duration(time.value() / divisor);
    }
  }
  time.refuse_unit();
}

std::string to_string(Bytes size) {
  constexpr auto units = std::to_array<std::string_view>({"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"});
  return rounded(static_cast<double>(size.count()), 1024, units);
}

std::string to_string(Bandwidth rate) {
  constexpr auto units = std::to_array<std::string_view>({"B/s", "kB/s", "MB/s", "GB/s", "TB/s", "PB/s", "EB/s"});
  return rounded(rate.bytes_per_second(), 1000, units);
}

std::string to_string(Duration time) {
  constexpr auto units = std::to_array<std::string_view>({"ns", "us", "ms", "s"});
  return time.seconds() == 0 ? "0 s" : rounded(time.seconds() * 1e9, 1000, units);
}

}  // namespace topoplan
