#include "formats/files.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <memory>
#include <random>
#include <system_error>
#include <utility>

#include "topoplan/error.hpp"

namespace topoplan {
namespace {

constexpr std::size_t input_block_bytes = std::size_t{1} << 16U;

namespace fs = std::filesystem;
using Writer = std::function<void(std::ostream&)>;

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

[[noreturn]] void fail(std::string_view action, std::string_view name, int code = errno) {
  throw Error(fmt::format("cannot {} '{}': {}", action, name, std::generic_category().message(code != 0 ? code : EIO)));
}

int leave_open(std::FILE* /*file*/) { return 0; }
int close_file(std::FILE* file) { return std::fclose(file); }

void write_stream(std::ostream& out, std::string_view name, const Writer& write) {
  if (out) {
    errno = 0;
    write(out);
    out.flush();
  }
  if (!out) {
    fail("write", name);
  }
}

/// Whether the path is one like /dev/fd/1, which stands for a file that the caller's shell has already opened.
bool names_descriptor(const fs::path& path) {
  std::error_code ignored;
  return fs::equivalent(path.parent_path(), "/dev/fd", ignored);
}

/// Where a chain of symbolic links ends. That file need not exist yet.
fs::path follow_links(std::string_view name) {
  constexpr int most_links = 40;
  fs::path path = name;
  for (int followed = 0; fs::is_symlink(path) && !names_descriptor(path); ++followed) {
    if (followed == most_links) {
      fail("write", name, ELOOP);
    }
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

/// Writes a draft beside the target and renames it, which the file system does in one step.
void replace(const fs::path& target, std::string_view name, const Writer& write) {
  const bool exists = fs::exists(target);
  if (exists && access(target.c_str(), W_OK) != 0) {
    fail("write", name);
  }
  const fs::path draft = target.parent_path() / fmt::format(".topoplan-{}-{:x}", getpid(), std::random_device()());
  const File created(std::fopen(draft.c_str(), "wbxe"), close_file);
  if (!created) {
    fail("write", name);
  }
  try {
    std::ofstream out(draft, std::ios::binary);
    if (exists) {
      fs::permissions(draft, fs::status(target).permissions());
    }
    write_stream(out, name, write);
    if (fsync(fileno(created.get())) != 0) {
      fail("write", name);
    }
    fs::rename(draft, target);
  } catch (...) {
    unlink(draft.c_str());
    throw;
  }
}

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

void write_file(std::string_view path, const Writer& write) {
  if (path == "-" || path == "/dev/stdout") {
    write_stream(std::cout, "standard output", write);
    return;
  }
  if (path.empty()) {
    fail("write", path, ENOENT);
  }
  try {
    const fs::path target = follow_links(path);
    if (names_descriptor(target) || (fs::exists(target) && !fs::is_regular_file(target))) {
      std::ofstream out(target, std::ios::binary | std::ios::app);
      write_stream(out, path, write);
    } else {
      replace(target, path, write);
    }
  } catch (const fs::filesystem_error& error) {
    fail("write", path, error.code().value());
  }
}

}  // namespace topoplan
