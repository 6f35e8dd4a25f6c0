#include "write/picture/labels.hpp"

#include <algorithm>

#include "model/host_list.hpp"

namespace topoplan::write::picture {
namespace {

double width_in_ems(char byte) {
  if (const auto code = static_cast<unsigned char>(byte); code >= 0xc0) {
    return code >= 0xe0 ? 1 : 0.65;
  }
  if (std::string_view("fijlrtI .,:;!|'/\\()[]-").find(byte) != std::string_view::npos) {
    return 0.31;
  }
  if (std::string_view("mwMW@%").find(byte) != std::string_view::npos) {
    return 0.9;
  }
  return (byte >= 'A' && byte <= 'Z') || byte == '&' ? 0.71 : 0.56;
}

}  // namespace

bool comes_before(std::string_view a, std::string_view b) { return std::pair(a.size(), a) < std::pair(b.size(), b); }

std::string listed(std::vector<std::string_view> names, std::size_t characters) {
  std::ranges::sort(names, comes_before);
  const std::string all = host_list(names);
  if (names.size() == 1 || all.size() <= characters) {
    return shortened(all, characters);
  }
  const std::size_t each = characters * 2 / 3;
  return shortened(names.front(), each) + (names.size() == 2 ? ", " : " … ") + shortened(names.back(), each);
}

std::string grouped(std::size_t number) {
  std::string text = std::to_string(number);
  for (std::size_t at = text.size(); at > 3;) {
    text.insert(at -= 3, 1, ',');
  }
  return text;
}

double text_width(std::string_view text, double font_size) {
  double ems = 0;
  for (const char byte : text) {
    ems += starts_character(byte) ? width_in_ems(byte) : 0;
  }
  return ems * font_size;
}

}  // namespace topoplan::write::picture
