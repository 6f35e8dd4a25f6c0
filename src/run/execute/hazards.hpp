// Who last wrote each byte of one buffer, and who has read it since: all that a new user of the byte must wait for.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace topoplan::run::execution {

class Hazards {
 public:
  using User = std::uint32_t;

  /// Calls `visit` with the last writers of the bytes. Here and in `write`, a user may be given more than once.
  template <typename Visitor>
  void read(std::uint64_t offset, std::uint64_t bytes, User user, Visitor visit) {
    const auto end = split(offset + bytes);
    for (auto stretch = split(offset); stretch != end; ++stretch) {
      visit(stretch->second.writer);
      stretch->second.readers.push_back(user);
    }
  }

  /// Calls `visit` with the last writers of the bytes, and with their readers since.
  template <typename Visitor>
  void write(std::uint64_t offset, std::uint64_t bytes, User user, Visitor visit) {
    const auto end = split(offset + bytes);
    const auto first = split(offset);
    for (auto stretch = first; stretch != end; ++stretch) {
      visit(stretch->second.writer);
      visit(stretch->second.readers);
    }
    stretches_.erase(std::next(first), end);
    first->second = {.writer = {user}};
  }

 private:
  struct Users {
    std::vector<User> writer{};  ///< At most one.
    std::vector<User> readers{};
  };
  /// Each entry reaches to the next.
  using Stretches = std::map<std::uint64_t, Users>;

  Stretches::iterator split(std::uint64_t offset) {
    const auto next = stretches_.upper_bound(offset);
    return next == stretches_.begin() ? stretches_.try_emplace(next, offset)
                                      : stretches_.try_emplace(next, offset, std::prev(next)->second);
  }

  Stretches stretches_;
};

}  // namespace topoplan::run::execution
