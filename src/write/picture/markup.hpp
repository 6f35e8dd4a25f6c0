// Users' text on its way into XML, HTML or a picture.
#pragma once

#include <string>
#include <string_view>

namespace topoplan::write::picture {

/// The printable text, safe as the content of an element or between an attribute's quotes of either kind.
std::string markup_escaped(std::string_view text);

}  // namespace topoplan::write::picture
