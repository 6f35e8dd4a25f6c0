// A matrix of traffic as Python saves or prints an array.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "base/letters.hpp"
#include "base/messages.hpp"
#include "base/words.hpp"
#include "read/formats/traffic_matrix.hpp"
#include "topoplan/error.hpp"

namespace topoplan::read::traffic {
namespace {

class ListReader {
 public:
  void take(const Line& line) {
    constexpr std::string_view marks = "[], \t";
    const std::string_view text = line.text;
    // Before the lists may stand "tensor(", and after them "dtype=int64)".
    for (std::size_t at = 0; at < text.size();) {
      const std::size_t end = std::max(std::min(text.find_first_of(marks, at), text.size()), at + 1);
      if (text[at] == '[') {
        open(line.number);
      } else if (text[at] == ']' && depth_ > 0) {
        --depth_;
      } else if (marks.find(text[at]) == npos && depth_ > 0) {
        add(text.substr(at, end - at));
      }
      at = end;
    }
  }

  Matrix finish(std::size_t last_line) && {
    if (depth_ > 0) {
      fail_at(last_line, "the matrix is cut short: a bracket is never closed");
    }
    for (const MatrixRow& row : matrix_.rows) {
      if (row.sizes.size() != matrix_.rows.size()) {
        fail_at(row.line,
                fmt::format("a row has {}, but a matrix of {} needs as many in each",
                            words::counted(row.sizes.size(), "size"), words::counted(matrix_.rows.size(), "row")));
      }
    }
    return std::move(matrix_);
  }

 private:
  void open(std::size_t line) {
    if (depth_ == 2 || (depth_ == 0 && !matrix_.rows.empty())) {
      throw Error("there must be one matrix, with two dimensions");
    }
    if (++depth_ == 2) {
      matrix_.rows.push_back({.line = line});
    }
  }

  void add(std::string_view word) {
    if (word == "...") {
      throw Error("'...' stands for numbers that were not printed; save the whole matrix, as numpy.save does");
    }
    if (depth_ != 2) {
      throw Error(fmt::format("'{}' is outside the rows of the matrix", excerpt(word)));
    }
    const auto plain = words::whole_number(word);
    matrix_.rows.back().sizes.push_back(plain ? Bytes(*plain) : parse_bytes(word));
  }

  int depth_ = 0;
  Matrix matrix_;
};

/// Whether the first brackets are two that open, with nothing before them but the likes of "x = tensor(".
bool opens_lists(std::span<const Line> lines) {
  std::string start;
  for (auto line = lines.begin(); line != lines.end() && start.size() < 80; ++line) {
    start += is_comment(*line) ? "" : line->text.substr(0, 80);
  }
  std::erase_if(start, [](char letter) { return letter == ' ' || letter == '\t'; });
  const std::size_t first = start.find('[');
  return first != npos && start.substr(first).starts_with("[[") &&
         (first == 0 || start[first - 1] == '(' || start[first - 1] == '=');
}

/// The value of a key in a .npy file's header, up to one of `ends`.
std::string_view npy_field(std::string_view header, std::string_view key, std::string_view ends) {
  const std::size_t at = header.find(fmt::format("'{}':", key));
  const std::size_t start = at == npos ? npos : header.find_first_not_of(" '(", at + key.size() + 3);
  if (start == npos) {
    throw Error(fmt::format("the header of this .npy file has no {}", key));
  }
  return header.substr(start, header.find_first_of(ends, start) - start);
}

std::uint64_t whole_in(std::string_view bytes, bool big_endian) {
  std::uint64_t value = 0;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    value = value << 8U | static_cast<unsigned char>(bytes[big_endian ? at : bytes.size() - 1 - at]);
  }
  return value;
}

/// `type` is NumPy's: a byte order, a kind and a size, such as "<i8".
Bytes npy_size(std::string_view element, std::string_view type) {
  const std::uint64_t bits = whole_in(element, type[0] == '>');
  if (type[1] == 'f') {
    const double value =
        element.size() == 4 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits)) : std::bit_cast<double>(bits);
    return value == 0 ? Bytes() : parse_bytes(fmt::format("{}", value));
  }
  if (type[1] == 'i' && bits >> (8 * element.size() - 1) != 0) {
    throw Error("a size cannot be negative");
  }
  return Bytes(bits);
}

}  // namespace

std::optional<Matrix> read_nested_lists(std::span<const Line> lines) {
  if (!opens_lists(lines)) {
    return std::nullopt;
  }
  ListReader reader;
  for (const Line& line : lines) {
    try {
      if (!is_comment(line)) {
        reader.take(line);
      }
    } catch (const Error& error) {
      fail_at(line.number, error.what());
    }
  }
  return std::move(reader).finish(lines.back().number);
}

std::optional<Matrix> read_npy(std::string_view bytes) {
  if (!bytes.starts_with("\x93NUMPY")) {
    return std::nullopt;
  }
  const auto take = [&](std::uint64_t count) {
    if (count > bytes.size()) {
      throw Error("this .npy file is cut short");
    }
    return std::exchange(bytes, bytes.substr(count)).substr(0, count);
  };
  // After the magic come the version, and the header's length in two bytes or, from version 2, in four.
  const bool first_version = take(8)[6] == 1;
  const std::string_view header = take(whole_in(take(first_version ? 2 : 4), false));
  const std::string_view type = npy_field(header, "descr", "'");
  if (type.size() != 3 || !is_one_of(type.substr(1), {"i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"}) ||
      to_lower(type[1]) != type[1]) {
    throw Error(fmt::format("the array holds '{}', and not integers, float32 or float64", excerpt(type)));
  }
  const std::string_view shape = npy_field(header, "shape", ")");
  const std::vector<std::string_view> sides = words::split(shape, ',');
  const std::uint64_t width = words::whole_number(sides[0]).value_or(0);
  if (sides.size() != 2 || sides[0] != sides[1] || width == 0) {
    throw Error(fmt::format("the array's shape is ({}), but it must be a square matrix", excerpt(shape)));
  }
  Matrix matrix{.transposed = npy_field(header, "fortran_order", ",}") == "True"};
  while (matrix.rows.size() < width) {
    std::vector<Bytes>& sizes = matrix.rows.emplace_back().sizes;
    while (sizes.size() < width) {
      sizes.push_back(npy_size(take(type[2] - '0'), type));
    }
  }
  if (!bytes.empty()) {
    throw Error("this .npy file goes on after its array; it must hold one matrix");
  }
  return matrix;
}

}  // namespace topoplan::read::traffic
