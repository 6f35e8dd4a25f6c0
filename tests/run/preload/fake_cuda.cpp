// Stands in for libcuda.so.1, and calls one ordinary buffer device memory.
#include <cstdint>

namespace {
const void* device_buffer = nullptr;
}

extern "C" void pretend_on_device(const void* buffer) { device_buffer = buffer; }

extern "C" int cuPointerGetAttribute(void* answer, int attribute, std::uintptr_t address) {
  constexpr int memory_type = 2;
  constexpr int invalid_value = 1;
  if (attribute != memory_type || address != reinterpret_cast<std::uintptr_t>(device_buffer)) {
    return invalid_value;
  }
  *static_cast<unsigned*>(answer) = 2;
  return 0;
}
