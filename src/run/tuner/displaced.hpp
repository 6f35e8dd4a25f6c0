// The tuner that NCCL would have loaded in place of ours. It loads only one, so ours calls that one on its behalf.
#pragma once

#include <memory>

#include "run/tuner/interface.hpp"

namespace topoplan::run::tuner {

/// What NCCL says of a new communicator. Interfaces before v5 give only the first three.
struct Opening {
  std::size_t ranks = 0;
  std::size_t nodes = 0;
  Logger logger = nullptr;
  std::uint64_t communicator = 0;
  void* domains = nullptr;
  Constants* constants = nullptr;
};

/// What NCCL asks before a collective, from v3 on.
struct Question {
  int collective = 0;
  std::size_t bytes = 0;
  int operations = 0;
  float* costs = nullptr;
  int algorithms = 0;
  int protocols = 0;
  int registered = 0;
  int* channels = nullptr;
};

/// For one communicator. Each call returns that tuner's own result.
class Displaced {
 public:
  /// With the newest of its interfaces that an NCCL of interface `version` knows. Null if there is no such tuner.
  static std::unique_ptr<Displaced> find(int version);

  [[nodiscard]] const char* name() const { return as<InterfaceV2>().name; }
  int init(const Opening& opening);
  [[nodiscard]] int choose(const Question& question) const;
  int choose_v2(int collective, std::size_t bytes, int collnet, int nvls, int operations, int* algorithm, int* protocol,
                int* channels) const;
  int chunk_size(int collective, std::size_t bytes, int algorithm, int protocol, int channels,
                 std::size_t* chunk) const;
  [[nodiscard]] int destroy() const;

  using Library = std::unique_ptr<void, int (*)(void*)>;
  Displaced(Library library, const void* symbol, int version)
      : library_(std::move(library)), symbol_(symbol), version_(version) {}

 private:
  /// All versions have their members in the same order.
  template <typename Interface>
  [[nodiscard]] const Interface& as() const {
    return *static_cast<const Interface*>(symbol_);
  }
  [[nodiscard]] int choose_by_v2(const Question& question) const;

  Library library_;
  const void* symbol_;
  int version_;
  void* context_ = nullptr;
};

}  // namespace topoplan::run::tuner
