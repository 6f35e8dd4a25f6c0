#include "write/report/html.hpp"

#include "write/picture/markup.hpp"

namespace topoplan::write::reporting {

std::string shortened(std::string_view text, std::size_t most) {
  if (text.size() <= most) {
    return std::string(text);
  }
  const auto character_at = [&](std::size_t place) {
    for (int step = 0; step < 3 && (static_cast<unsigned char>(text[place]) & 0xc0U) == 0x80; ++step) {
      --place;
    }
    return place;
  };
  return fmt::format("{}…{}", text.substr(0, character_at(most / 2)),
                     text.substr(character_at(text.size() - most / 2)));
}

std::string escaped(std::string_view text) { return picture::markup_escaped(shortened(text, longest_text)); }

Html absence(std::string_view what, std::string_view obstacle) {
  return html(R"(<p class="absent">There is no {}: {}.</p>)", what, obstacle);
}

std::string gigabytes(Bandwidth rate) {
  const double value = rate.bytes_per_second() / 1e9;
  return value >= 999.5 && value < 1e6 ? fmt::format("{:.0f}", value) : fmt::format("{:.3g}", value);
}

}  // namespace topoplan::write::reporting
