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
#include <vector>

#include "topoplan/error.hpp"

namespace topoplan {
namespace {

namespace fs = std::filesystem;
using Writer = std::function<void(std::ostream&)>;

struct CloseFile {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

[[noreturn]] void fail(std::string_view action, std::string_view name, int code = errno) {
  throw Error(fmt::format("cannot {} '{}': {}", action, name, std::generic_category().message(code != 0 ? code : EIO)));
}

std::string read_all(std::FILE* file, const std::string& name, std::size_t limit) {
  const auto check_size = [&](std::size_t size) {
    if (size > limit) {
      throw Error(fmt::format("cannot read '{}': it is larger than the limit of {} bytes", name, limit));
    }
  };
  std::string text;
  if (struct stat status{}; fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode)) {
    check_size(status.st_size);
    text.reserve(status.st_size);
  }
  std::vector<char> block(std::size_t{1} << 16U);
  while (const std::size_t size = std::fread(block.data(), 1, block.size(), file)) {
    check_size(text.size() + size);
    text.append(block.data(), size);
  }
  if (std::ferror(file) != 0) {
    fail("read", name);
  }
  return text;
}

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
  const File created(std::fopen(draft.c_str(), "wbxe"));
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

std::string read_file(std::string_view path, std::size_t limit) {
  const std::string name = input_name(path);
  if (path == "-") {
    return read_all(stdin, name, limit);
  }
  const File file(std::fopen(name.c_str(), "rbe"));
  if (!file) {
    fail("read", name);
  }
  return read_all(file.get(), name, limit);
}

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
