#include "read/formats/hwloc/document.hpp"

#include <fmt/format.h>

#include "base/messages.hpp"
#include "base/numbers.hpp"
#include "base/words.hpp"
#include "read/formats/wrapped_xml.hpp"
#include "topoplan/error.hpp"

namespace topoplan::read::hwloc {
namespace {

constexpr std::size_t max_bytes = std::size_t{64} << 20U;
constexpr std::string_view closing_tag = "</topology>";
constexpr auto nowhere = std::string_view::npos;

}  // namespace

Document::Document(std::string_view text) : text_(text), start_(std::min(text.find("<topology"), text.size())) {
  if (text.size() > max_bytes) {
    throw Error("hwloc XML can have at most 64 MiB");
  }
  const std::size_t end = text.find(closing_tag, start_);
  if (end == nowhere) {
    fail_at(line_at(text.find_last_not_of(" \t\r\n")), "the hwloc XML is cut short: it has no </topology>");
  }
  if (const std::size_t second = text.find("<topology", end); second != nowhere) {
    fail_at(line_at(second), "a second hwloc topology starts here; give one machine's, and --nodes for a cluster");
  }
  const std::string_view xml = text.substr(start_, end + closing_tag.size() - start_);
  if (const auto result = xml_.load_buffer(xml.data(), xml.size(), pugi::parse_default, pugi::encoding_utf8); !result) {
    fail_at(line_at(start_ + result.offset), fmt::format("malformed hwloc XML: {}", result.description()));
  }
  refuse_wrapped_values(text, start_, end);
  version_ = static_cast<int>(number(root(), "version", 1000).value_or(1));
  if (version_ < 1 || version_ > 3) {
    fail(root(), fmt::format("hwloc XML of versions 1 to 3 can be read, not {}", version_));
  }
}

std::size_t Document::line_at(std::size_t offset) const {
  const std::string_view before = text_.substr(0, offset);
  return 1 + std::count(before.begin(), before.end(), '\n');
}

void Document::fail(pugi::xml_node element, std::string_view message) const {
  fail_at(line_at(start_ + std::max<std::ptrdiff_t>(element.offset_debug(), 0)), message);
}

std::optional<double> Document::number(pugi::xml_node element, const char* attribute, double most) const {
  std::string text(words::trim(text_of(element, attribute)));
  if (text.empty()) {
    return std::nullopt;
  }
  // Old versions of hwloc print in the user's locale.
  std::replace(text.begin(), text.end(), ',', '.');
  const double value = real_number(text).value_or(-1);
  if (value < 0 || value > most) {
    fail(element, fmt::format("{} must be a number from 0 to {}, not '{}'", attribute, most, excerpt(text)));
  }
  return value;
}

// Words of 32 bits, the highest first. One of all zeros may be left empty.
CpuSet Document::cpuset(pugi::xml_node object) const {
  constexpr std::size_t word_bits = 32;
  CpuSet cpus;
  const std::string_view text = text_of(object, "cpuset");
  if (static_cast<std::size_t>(std::count(text.begin(), text.end(), ',')) >= cpus.size() / word_bits) {
    fail(object, fmt::format("a cpuset can have at most {} processors", cpus.size()));
  }
  const std::vector<std::string_view> parts = words::split(text, ',');
  for (std::size_t place = 0; place < parts.size(); ++place) {
    const std::string_view part = parts[parts.size() - 1 - place];
    const auto word = part.empty() || part == "0xf...f" ? 0 : hexadecimal(part.substr(part.starts_with("0x") ? 2 : 0));
    if (!word) {
      fail(object, fmt::format("'{}' is not a cpuset", excerpt(text)));
    }
    for (std::size_t bit = 0; bit < word_bits; ++bit) {
      cpus[place * word_bits + bit] = ((*word >> bit) & 1U) != 0;
    }
  }
  return cpus;
}

std::string_view info(pugi::xml_node object, const char* name) {
  return words::trim(text_of(object.find_child_by_attribute("info", "name", name), "value"));
}

}  // namespace topoplan::read::hwloc
