#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/json_reader.hpp"
#include "base/messages.hpp"

namespace topoplan::inline base {

const std::string& JsonValue::string() const {
  if (!is_string()) {
    must_be("a string");
  }
  return text_;
}

double JsonValue::number() const {
  if (!is_number()) {
    must_be("a number");
  }
  return number_;
}

std::uint64_t JsonValue::whole(std::uint64_t most) const {
  // Beyond 2^53 a double may no longer be the number that was written.
  constexpr double most_exact = 0x1p53;
  const bool exact = type_ == Type::number && number_ >= 0 && number_ <= most_exact && std::floor(number_) == number_;
  const std::uint64_t value = exact ? static_cast<std::uint64_t>(number_) : whole_;
  if (!(exact || type_ == Type::whole) || value > most) {
    must_be(fmt::format("a whole number from 0 to {}", most));
  }
  return value;
}

bool JsonValue::boolean() const {
  if (type_ != Type::boolean) {
    must_be("true or false");
  }
  return whole_ != 0;
}

const std::vector<JsonValue>& JsonValue::elements() const {
  if (type_ != Type::array) {
    must_be("an array");
  }
  return children_;
}

const std::vector<JsonValue>& JsonValue::members() const {
  if (type_ != Type::object) {
    must_be("an object");
  }
  return children_;
}

const JsonValue* JsonValue::find(std::string_view key) const {
  const auto& all = members();
  const auto found = std::find_if(all.begin(), all.end(), [&](const JsonValue& member) { return member.key_ == key; });
  return found == all.end() || found->is_null() ? nullptr : &*found;
}

const JsonValue& JsonValue::at(std::string_view key) const {
  const JsonValue* member = find(key);
  if (member == nullptr) {
    fail(fmt::format("\"{}\" is missing from the object that starts here", key));
  }
  return *member;
}

void JsonValue::fail(std::string_view message) const { fail_at(line_, message); }

void JsonValue::must_be(std::string_view expected) const {
  const std::string subject = key_.empty() ? "this entry" : fmt::format("\"{}\"", excerpt(key_));
  fail(fmt::format("{} must be {}, not {}", subject, expected, describe()));
}

std::string JsonValue::describe() const {
  switch (type_) {
    case Type::null:
      return "null";
    case Type::boolean:
      return whole_ != 0 ? "true" : "false";
    case Type::whole:
      return std::to_string(whole_);
    case Type::number:
      return fmt::format("{}", number_);
    case Type::string:
      return fmt::format("\"{}\"", excerpt(text_));
    case Type::array:
      return "an array";
    case Type::object:
      break;
  }
  return "an object";
}

}  // namespace topoplan::inline base
