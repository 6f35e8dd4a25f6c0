// The binary interface of NCCL's tuner plugins, versions 2 to 6. NCCL's enumerations are passed as int.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace topoplan::run::tuner {

inline constexpr const char* own_name = "topoplan";
inline constexpr int success = 0;
inline constexpr int system_error = 2;

inline constexpr int log_warning = 2;
inline constexpr int log_information = 3;
inline constexpr unsigned long log_init_and_tuning = 0x1 | 0x40;
using Logger = void (*)(int level, unsigned long subsystems, const char* file, int line, const char* format, ...);

/// The latencies and bandwidths of NCCL's own model, which `init` may change from v5 on.
using Constants = std::array<double, 7 * 3 + 3 * 7 * 3 + 5 * 4 * 3>;

struct InterfaceV2 {
  const char* name;
  int (*init)(std::size_t ranks, std::size_t nodes, Logger logger, void** context);
  int (*choose)(void* context, int collective, std::size_t bytes, int collnet, int nvls, int operations, int* algorithm,
                int* protocol, int* channels);
  int (*destroy)(void* context);
};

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
              void* domains, Constants* constants);
  int (*choose)(void* context, int collective, std::size_t bytes, int operations, float* costs, int algorithms,
                int protocols, int registered, int* channels);
  int (*destroy)(void* context);
};

struct InterfaceV6 {
  InterfaceV5 as_v5;
  /// May be null.
  int (*chunk_size)(void* context, int collective, std::size_t bytes, int algorithm, int protocol, int channels,
                    std::size_t* chunk);
};

}  // namespace topoplan::run::tuner
