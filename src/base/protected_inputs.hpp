// Keeps a command from writing over a file that it has read, under whatever name.
#pragma once

#include <sys/stat.h>

#include <set>
#include <string_view>
#include <utility>

namespace topoplan::inline base {

/// Has effect in one thread for as long as it lives. Without one, a program may load a file and save it again.
class ProtectedInputs {
 public:
  ProtectedInputs() { current() = this; }
  ProtectedInputs(const ProtectedInputs&) = delete;
  ProtectedInputs& operator=(const ProtectedInputs&) = delete;
  ~ProtectedInputs() { current() = nullptr; }

  static void add(const struct stat& file) {
    if (current() != nullptr) {
      current()->files_.emplace(file.st_dev, file.st_ino);
    }
  }
  static bool contains(const struct stat& file) {
    return current() != nullptr && current()->files_.contains({file.st_dev, file.st_ino});
  }

 private:
  static ProtectedInputs*& current() {
    thread_local ProtectedInputs* guard = nullptr;
    return guard;
  }

  std::set<std::pair<dev_t, ino_t>> files_;
};

/// Throws what write_file would for such an input, a folder, or a file in no folder: to be told before long work.
void check_destination(std::string_view path);

}  // namespace topoplan::inline base
