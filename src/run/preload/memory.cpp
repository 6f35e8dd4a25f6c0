#include "run/preload/memory.hpp"

#include <dlfcn.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <memory>

namespace topoplan::run::preload {
namespace {

/// This also finds managed memory, which the processor could read, but only by moving it off the device.
bool belongs_to_cuda_device(const void* address) {
  constexpr int memory_type_attribute = 2;  // CU_POINTER_ATTRIBUTE_MEMORY_TYPE
  constexpr unsigned device_memory = 2;     // CU_MEMORYTYPE_DEVICE
  using GetAttribute = int (*)(void*, int, std::uintptr_t);
  // A program that has not loaded the driver has none of its memory.
  const std::unique_ptr<void, int (*)(void*)> driver(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), dlclose);
  const auto get = driver ? reinterpret_cast<GetAttribute>(dlsym(driver.get(), "cuPointerGetAttribute")) : nullptr;
  unsigned type = 0;
  return get != nullptr && get(&type, memory_type_attribute, reinterpret_cast<std::uintptr_t>(address)) == 0 &&
         type == device_memory;
}

/// The kernel copies neither from addresses that are only reserved nor from a device's mapping, whoever made it.
bool kernel_refuses(const void* address) {
  char byte = 0;
  const iovec to{&byte, 1};
  const iovec from{const_cast<void*>(address), 1};
  return process_vm_readv(getpid(), &to, 1, &from, 1, 0) < 0 && errno == EFAULT;
}

}  // namespace

bool is_host_memory(const void* address) { return !belongs_to_cuda_device(address) && !kernel_refuses(address); }

}  // namespace topoplan::run::preload
