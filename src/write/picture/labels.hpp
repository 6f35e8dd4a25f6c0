// Text that fits in a picture.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/messages.hpp"

namespace topoplan::write::picture {

/// In characters: for a box, and for a tooltip.
inline constexpr std::size_t short_text = 26;
inline constexpr std::size_t long_text = 200;

/// "gpu[0-3,6]" or, if that is too long, the first and the last. Printable.
std::string listed(std::vector<std::string_view> names, std::size_t characters);

/// Whether one name sorts before the other, with "gpu9" before "gpu10".
bool comes_before(std::string_view a, std::string_view b);

/// "1,024".
std::string grouped(std::size_t number);

/// About how wide Helvetica sets the printable text.
double text_width(std::string_view text, double font_size);

}  // namespace topoplan::write::picture
