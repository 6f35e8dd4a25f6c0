#include "base/text.hpp"

#include <fmt/format.h>
#include <iconv.h>

#include <array>
#include <cstdint>
#include <memory>

#include "topoplan/error.hpp"

namespace topoplan::inline base {
namespace {

struct Encoding {
  std::string_view mark;
  const char* name = nullptr;  ///< For iconv; none for UTF-8.
};

Encoding encoding_of(std::string_view bytes) {
  using namespace std::string_view_literals;
  constexpr auto marked = std::to_array<Encoding>({{"\xEF\xBB\xBF"sv},
                                                   {"\xFF\xFE\0\0"sv, "UTF-32LE"},
                                                   {"\0\0\xFE\xFF"sv, "UTF-32BE"},
                                                   {"\xFF\xFE"sv, "UTF-16LE"},
                                                   {"\xFE\xFF"sv, "UTF-16BE"}});
  for (const Encoding& encoding : marked) {
    if (bytes.starts_with(encoding.mark)) {
      return encoding;
    }
  }
  return {};
}

}  // namespace

bool needs_decoding(std::string_view bytes) { return encoding_of(bytes).name != nullptr; }

std::string_view as_text(std::string_view bytes, std::string& decoded) {
  const Encoding encoding = encoding_of(bytes);
  bytes.remove_prefix(encoding.mark.size());
  if (encoding.name == nullptr) {
    return bytes;
  }
  iconv_t opened = iconv_open("UTF-8", encoding.name);
  if (reinterpret_cast<std::intptr_t>(opened) == -1) {
    throw Error(fmt::format("this system cannot decode {}; save the text as UTF-8", encoding.name));
  }
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  decoded.resize(bytes.size() / 2 * 3);
  char* from = const_cast<char*>(bytes.data());  // iconv does not write to it.
  char* to = decoded.data();
  std::size_t left = bytes.size();
  std::size_t room = decoded.size();
  iconv(converter.get(), &from, &left, &to, &room);
  if (left > 0) {
    throw Error(fmt::format("the text starts as {}, but is cut short or damaged at byte {}", encoding.name,
                            encoding.mark.size() + bytes.size() - left));
  }
  decoded.resize(decoded.size() - room);
  return decoded;
}

}  // namespace topoplan::inline base
