#include "formats/files.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>
#include <utility>

#include "formats/protected_inputs.hpp"
#include "topoplan/error.hpp"

namespace topoplan {
namespace {

constexpr std::size_t input_block_bytes = std::size_t{1} << 16U;

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

[[noreturn]] void fail(std::string_view action, std::string_view name, int code = errno) {
  throw Error(fmt::format("cannot {} '{}': {}", action, name, std::generic_category().message(code != 0 ? code : EIO)));
}

int leave_open(std::FILE* /*file*/) { return 0; }
int close_file(std::FILE* file) { return std::fclose(file); }

}  // namespace

std::string input_name(std::string_view path) { return std::string(path == "-" ? "standard input" : path); }

InputFile::InputFile(std::string_view path, std::size_t limit)
    : name_(input_name(path)),
      file_(path == "-" ? File(stdin, leave_open) : File(std::fopen(name_.c_str(), "rbe"), close_file)),
      limit_(limit) {
  if (!file_) {
    fail("read", name_);
  }
  if (struct stat status{}; fstat(fileno(file_.get()), &status) == 0 && S_ISREG(status.st_mode)) {
    check_size(status.st_size);
    ProtectedInputs::add(status);
    // Only the pages that are filled take memory.
    held_.reserve(status.st_size + input_block_bytes);
  }
  read_block();
}

void InputFile::check_size(std::size_t size) const {
  if (size > limit_) {
    throw Error(fmt::format("cannot read '{}': it is larger than the limit of {} bytes", name_, limit_));
  }
}

bool InputFile::read_block() {
  if (std::feof(file_.get()) != 0) {
    return false;
  }
  const std::size_t before = held_.size();
  held_.resize(before + input_block_bytes);
  const std::size_t size = std::fread(&held_[before], 1, input_block_bytes, file_.get());
  held_.resize(before + size);
  if (std::ferror(file_.get()) != 0) {
    fail("read", name_);
  }
  check_size(bytes_read_ += size);
  return size > 0;
}

void InputFile::read_to_end() {
  while (read_block()) {
  }
}

std::string_view InputFile::take_lines() {
  held_.erase(0, taken_);
  std::size_t searched = 0;
  do {
    if (const std::size_t end = std::string_view(held_).substr(searched).rfind('\n'); end != std::string_view::npos) {
      taken_ = searched + end + 1;
      return start().substr(0, taken_);
    }
    searched = held_.size();
  } while (read_block());
  taken_ = held_.size();
  return held_;
}

std::string InputFile::take_all() && {
  read_to_end();
  held_.erase(0, taken_);
  return std::move(held_);
}

std::string read_file(std::string_view path, std::size_t limit) { return InputFile(path, limit).take_all(); }

}  // namespace topoplan
