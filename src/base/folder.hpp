#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <vector>

#include "topoplan/error.hpp"

namespace topoplan::inline base {

/// What a folder holds that is not hidden, in the order of the names. A file, or "-", stands for itself. Throws Error
/// if the path cannot be read.
inline std::vector<std::filesystem::path> files_at(const std::filesystem::path& path) {
  std::error_code error;
  if (path == "-" || (std::filesystem::exists(path, error) && !std::filesystem::is_directory(path, error))) {
    return {path};
  }
  std::vector<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator(path, error)) {
    if (!entry.path().filename().string().starts_with('.')) {
      files.push_back(entry.path());
    }
  }
  if (error) {
    throw Error(fmt::format("cannot read '{}': {}", path.string(), error.message()));
  }
  std::sort(files.begin(), files.end());
  return files;
}

}  // namespace topoplan::inline base
