// From bytes to text. Files come through InputFile, which calls this.
#pragma once

#include <string>
#include <string_view>

namespace topoplan::inline base {

/// Whether a byte order mark says that the bytes are in another encoding than UTF-8.
bool needs_decoding(std::string_view bytes);

/// UTF-8 without a byte order mark: a view of the bytes or, if they need decoding, of `decoded`. Throws Error if they
/// are not what their mark says.
std::string_view as_text(std::string_view bytes, std::string& decoded);

}  // namespace topoplan::inline base
