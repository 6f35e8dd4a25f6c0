// The binary interface of NCCL's tuner plugins, versions 3 to 5. NCCL's enumerations are passed as int.
#pragma once

#include <cstddef>
#include <cstdint>

namespace topoplan::tuner {

inline constexpr int success = 0;

inline constexpr int log_warning = 2;
inline constexpr int log_information = 3;
inline constexpr unsigned long log_init_and_tuning = 0x1 | 0x40;
using Logger = void (*)(int level, unsigned long subsystems, const char* file, int line, const char* format, ...);

// NCCL declares `costs` as float**, but passes one flat block of algorithms x protocols floats.

struct InterfaceV3 {
  const char* name;
  int (*init)(std::size_t ranks, std::size_t nodes, Logger logger, void** context);
  int (*choose)(void* context, int collective, std::size_t bytes, int operations, float* costs, int algorithms,
                int protocols, int* channels);
  int (*destroy)(void* context);
};

struct InterfaceV4 {
  const char* name;
  int (*init)(std::size_t ranks, std::size_t nodes, Logger logger, void** context);
  int (*choose)(void* context, int collective, std::size_t bytes, int operations, float* costs, int algorithms,
                int protocols, int registered, int* channels);
  int (*destroy)(void* context);
};

struct InterfaceV5 {
  const char* name;
  int (*init)(void** context, std::uint64_t communicator, std::size_t ranks, std::size_t nodes, Logger logger,
              void* domains, void* constants);
  int (*choose)(void* context, int collective, std::size_t bytes, int operations, float* costs, int algorithms,
                int protocols, int registered, int* channels);
  int (*destroy)(void* context);
};

}  // namespace topoplan::tuner
