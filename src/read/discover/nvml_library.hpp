// NVIDIA's management library, opened at run time.
#pragma once

#include <dlfcn.h>
#include <fmt/format.h>

#include <memory>
#include <optional>
#include <string>

#include "read/discover/nvml.hpp"

// An older driver lacks the newer functions, so each is looked up when it is called.
#define NVML(library, function, ...) (library).call<decltype(nvml::function)>(#function __VA_OPT__(, ) __VA_ARGS__)

namespace topoplan::read::discovery {

class NvmlLibrary {
 public:
  [[nodiscard]] bool opened() const { return library_ != nullptr; }

  template <typename Function, typename... Arguments>
  nvml::Status call(const char* name, Arguments... arguments) const {
    Function* function = find<Function>(name);
    return function == nullptr ? nvml::function_not_found : function(arguments...);
  }

  [[nodiscard]] std::string describe(nvml::Status status) const {
    auto* text = find<decltype(nvml::nvmlErrorString)>("nvmlErrorString");
    return text == nullptr ? fmt::format("error {}", status) : text(status);
  }

  [[nodiscard]] std::optional<unsigned> field(nvml::Device gpu, unsigned id, unsigned link = 0) const {
    nvml::Field field{.id = id, .scope = link};
    const bool known =
        NVML(*this, nvmlDeviceGetFieldValues, gpu, 1, &field) == nvml::success && field.status == nvml::success;
    return known ? std::optional(field.value.number) : std::nullopt;
  }

 private:
  template <typename Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(dlsym(library_.get(), name));
  }

  std::unique_ptr<void, int (*)(void*)> library_{dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_NODELETE), dlclose};
};

}  // namespace topoplan::read::discovery
