#include "support/scratch.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "base/files.hpp"

namespace topoplan::test {

Scratch::Scratch() : folder_(std::filesystem::temp_directory_path() / "topoplan-test-XXXXXX") {
  if (mkdtemp(folder_.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), folder_);
  }
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::string Scratch::path(std::string_view name) const { return std::filesystem::path(folder_) / name; }

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the folder.
std::string Scratch::write(std::string_view name, std::string_view text) {
  std::ofstream(path(name), std::ios::binary) << text;
  return path(name);
}

std::string Scratch::read(std::string_view name) const { return read_file(path(name)); }

std::vector<std::string> Scratch::names() const {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    names.push_back(entry.path().filename());
  }
  std::sort(names.begin(), names.end());
  return names;
}

}  // namespace topoplan::test
