// write_file, and the guard that keeps it from a command's inputs.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <random>
#include <system_error>

#include "formats/files.hpp"
#include "formats/protected_inputs.hpp"
#include "topoplan/error.hpp"

namespace topoplan {
namespace {

namespace fs = std::filesystem;
using Writer = std::function<void(std::ostream&)>;

[[noreturn]] void fail_to_write(std::string_view name, int code = errno) {
  throw Error(fmt::format("cannot write '{}': {}", name, std::generic_category().message(code != 0 ? code : EIO)));
}

void write_stream(std::ostream& out, std::string_view name, const Writer& write) {
  if (out) {
    errno = 0;
    write(out);
    out.flush();
  }
  if (!out) {
    fail_to_write(name);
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
      fail_to_write(name, ELOOP);
    }
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

/// Writes a draft beside the target and renames it, which the file system does in one step.
void replace(const fs::path& target, std::string_view name, const Writer& write) {
  const bool exists = fs::exists(target);
  if (exists && access(target.c_str(), W_OK) != 0) {
    fail_to_write(name);
  }
  const fs::path draft = target.parent_path() / fmt::format(".topoplan-{}-{:x}", getpid(), std::random_device()());
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> created(std::fopen(draft.c_str(), "wbxe"), std::fclose);
  if (!created) {
    fail_to_write(name);
  }
  try {
    std::ofstream out(draft, std::ios::binary);
    if (exists) {
      fs::permissions(draft, fs::status(target).permissions());
    }
    write_stream(out, name, write);
    if (fsync(fileno(created.get())) != 0) {
      fail_to_write(name);
    }
    fs::rename(draft, target);
  } catch (...) {
    unlink(draft.c_str());
    throw;
  }
}

}  // namespace

void write_file(std::string_view path, const Writer& write) {
  if (path == "-" || path == "/dev/stdout") {
    write_stream(std::cout, "standard output", write);
    return;
  }
  if (path.empty()) {
    fail_to_write(path, ENOENT);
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
    fail_to_write(path, error.code().value());
  }
}

}  // namespace topoplan
