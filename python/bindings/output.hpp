// From C++'s values to Python's. Results are copied into the package's dataclasses, so none refers to C++'s memory.
#pragma once

#include <nanobind/nanobind.h>

#include <concepts>
#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "topoplan/units.hpp"

namespace topoplan::python {

namespace nb = nanobind;

/// Quantities become numbers in base units, enumerations their names, vectors lists, and what is unknown None.
class Output {
 public:
  // NOLINTBEGIN(google-explicit-constructor): a record's fields are written bare.
  Output(nb::object value) : value_(std::move(value)) {}
  Output(std::nullopt_t /*unknown*/) : value_(nb::none()) {}
  Output(std::string_view text);
  Output(const std::string& text) : Output(std::string_view(text)) {}
  Output(const char* text) : Output(std::string_view(text)) {}
  Output(const std::filesystem::path& path);
  Output(Bytes size) : Output(size.count()) {}
  Output(Bandwidth rate) : Output(rate.bytes_per_second()) {}
  Output(Duration time) : Output(time.seconds()) {}
  template <class Number>
  requires std::is_arithmetic_v<Number> Output(Number number) : value_(nb::cast(number)) {}
  template <class Enum>
  requires std::is_enum_v<Enum> Output(Enum value) : Output(to_string(value)) {}
  template <class T>
  Output(const std::optional<T>& value) : Output(value ? Output(*value) : Output(std::nullopt)) {}
  template <class T>
  Output(const std::vector<T>& values);
  // NOLINTEND(google-explicit-constructor)

  [[nodiscard]] const nb::object& object() const { return value_; }

 private:
  nb::object value_;
};

template <class Range, class Convert>
Output list_of(const Range& items, const Convert& convert) {
  nb::list list;
  for (const auto& item : items) {
    list.append(Output(convert(item)).object());
  }
  return nb::object(std::move(list));
}

template <class T, class Convert>
Output none_or(const std::optional<T>& value, const Convert& convert) {
  return value ? Output(convert(*value)) : Output(std::nullopt);
}

template <class T>
Output::Output(const std::vector<T>& values) : Output(list_of(values, [](const T& value) { return Output(value); })) {}

struct Field {
  const char* name;
  Output value;
};

/// An instance of the package's class of this name.
Output record(const char* type, std::initializer_list<Field> fields);

}  // namespace topoplan::python
