// The <topology> element within some text, with its attributes as numbers and its errors by line.
#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <pugixml.hpp>
#include <string>
#include <string_view>

namespace topoplan::read::hwloc {

using CpuSet = std::bitset<16'384>;

class Document {
 public:
  /// The text must outlive it. Throws Error unless it holds one whole topology of a known version.
  explicit Document(std::string_view text);

  [[nodiscard]] pugi::xml_node root() const { return xml_.document_element(); }
  [[nodiscard]] int version() const { return version_; }

  [[noreturn]] void fail(pugi::xml_node element, std::string_view message) const;
  /// Nothing if the attribute is absent; an Error if it is not a number from 0 to `most`.
  [[nodiscard]] std::optional<double> number(pugi::xml_node element, const char* attribute, double most) const;
  [[nodiscard]] CpuSet cpuset(pugi::xml_node object) const;

 private:
  [[nodiscard]] std::size_t line_at(std::size_t offset) const;

  std::string_view text_;
  std::size_t start_;
  pugi::xml_document xml_;
  int version_ = 1;
};

inline std::string_view text_of(pugi::xml_node element, const char* attribute) {
  return element.attribute(attribute).value();
}

/// The value of the object's <info> of this name, or "".
std::string_view info(pugi::xml_node object, const char* name);

}  // namespace topoplan::read::hwloc
