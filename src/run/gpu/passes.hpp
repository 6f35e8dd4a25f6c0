// The stages of work_graph. They hand on a list of work that is right when run in order, and has no `after` yet.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <span>
#include <vector>

#include "run/execute/hazards.hpp"
#include "run/gpu/work_graph.hpp"

namespace topoplan::run::gpu {

std::vector<Work> join_programs(std::span<const execution::Program> programs);
std::vector<Work> fuse(std::vector<Work> works, std::size_t ranks);

/// The hazards of all ranks' buffers. Each call returns the earlier users in rising order, each once.
class MemoryUsers {
 public:
  explicit MemoryUsers(std::size_t ranks) : buffers_(ranks) {}

  std::vector<WorkIndex> read(const Site& site, std::uint64_t bytes, WorkIndex user) {
    Found found;
    if (site.place.buffer != execution::Buffer::input) {
      of(site).read(site.place.offset, bytes, user, std::ref(found));
    }
    return found.without(user);
  }

  std::vector<WorkIndex> write(const Site& site, std::uint64_t bytes, WorkIndex user) {
    Found found;
    of(site).write(site.place.offset, bytes, user, std::ref(found));
    return found.without(user);
  }

  static void keep_distinct(std::vector<WorkIndex>& users) {
    std::sort(users.begin(), users.end());
    users.erase(std::unique(users.begin(), users.end()), users.end());
  }

 private:
  struct Found {
    std::vector<WorkIndex> users;

    void operator()(const std::vector<WorkIndex>& more) { users.insert(users.end(), more.begin(), more.end()); }
    std::vector<WorkIndex> without(WorkIndex user) {
      std::erase(users, user);
      keep_distinct(users);
      return std::move(users);
    }
  };

  execution::Hazards& of(const Site& site) { return buffers_[site.rank][static_cast<std::size_t>(site.place.buffer)]; }

  std::vector<std::array<execution::Hazards, 3>> buffers_;
};

}  // namespace topoplan::run::gpu
