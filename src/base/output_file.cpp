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

#include "base/files.hpp"
#include "base/protected_inputs.hpp"
#include "base/signals_deferred.hpp"
#include "topoplan/error.hpp"

namespace topoplan::inline base {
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

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(number_); }

  [[nodiscard]] bool valid() const { return number_ >= 0; }
  [[nodiscard]] bool sync() const { return fsync(number_) == 0; }
  [[nodiscard]] fs::path path() const { return fmt::format("/proc/self/fd/{}", number_); }

 private:
  int number_;
};

/// A file in the folder of `draft` that vanishes with the process, however that ends.
int open_nameless(const fs::path& draft) {
  constexpr mode_t mode = 0666;
  int number = ::open((draft.parent_path() / ".").c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
  // NFS and Lustre, where clusters keep their homes, have no O_TMPFILE.
  if (number < 0) {
    const SignalsDeferred deferred;
    if (number = ::open(draft.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode); number >= 0) {
      unlink(draft.c_str());
    }
  }
  return number;
}

/// The data gets a name only once it is complete: that of a draft, which one step of the file system makes the target.
void replace(const fs::path& target, std::string_view name, const Writer& write) {
  const bool exists = fs::exists(target);
  if (exists && access(target.c_str(), W_OK) != 0) {
    fail_to_write(name);
  }
  const fs::path draft = target.parent_path() / fmt::format(".topoplan-{}-{:x}", getpid(), std::random_device()());
  const Descriptor data(open_nameless(draft));
  if (!data.valid()) {
    fail_to_write(name);
  }
  std::ofstream out(data.path(), std::ios::binary);
  if (exists) {
    fs::permissions(data.path(), fs::status(target).permissions());
  }
  write_stream(out, name, write);
  if (!data.sync()) {
    fail_to_write(name);
  }
  const SignalsDeferred deferred;
  try {
    // Only a file from O_TMPFILE can be given a name again.
    if (linkat(AT_FDCWD, data.path().c_str(), AT_FDCWD, draft.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      fs::copy_file(data.path(), draft);
      if (!Descriptor(::open(draft.c_str(), O_RDONLY | O_CLOEXEC)).sync()) {
        fail_to_write(name);
      }
    }
    fs::rename(draft, target);
  } catch (...) {
    unlink(draft.c_str());
    throw;
  }
}

}  // namespace

void check_destination(std::string_view path) {
  const fs::path file = path;
  struct stat status {};
  const bool exists = path != "-" && stat(file.c_str(), &status) == 0;
  if (exists && ProtectedInputs::contains(status)) {
    throw Error(fmt::format("'{}' is an input of this command, and would be lost; write to another file", path));
  }
  if (exists && S_ISDIR(status.st_mode)) {
    fail_to_write(path, EISDIR);
  }
  if (!exists && file.has_parent_path() && stat(file.parent_path().c_str(), &status) != 0) {
    fail_to_write(path);
  }
}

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
    check_destination(path);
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

}  // namespace topoplan::inline base
