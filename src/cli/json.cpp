#include "cli/json.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/json_reader.hpp"

namespace topoplan::cli {

Json::Json(double value) : text_(std::isfinite(value) ? fmt::format("{}", value) : "null") {}

Json::Json(std::string_view text) : text_(json_string(text)) {}

Json Json::object(const Members& members) {
  Json object;
  object.text_ = "{";
  for (const auto& [key, value] : members) {
    object.append(json_string(key) + ": " + value.text_);
  }
  object.text_ += '}';
  return object;
}

void Json::append(std::string_view entry) {
  text_ += text_.size() > 1 ? ", " : "";
  text_ += entry;
}

}  // namespace topoplan::cli
