#include "write/mscclpp/program.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace topoplan::write::msccl {

const OpKind& op_kind(std::string_view name) {
  static constexpr auto kinds = std::to_array<OpKind>({
      {"nop", Role::sync_threads},
      {"barrier", Role::barrier},
      {"signal", Role::signal},
      {"rlxsignal", Role::signal},
      {"wait", Role::wait},
      {"rlxwait", Role::wait},
      {"sem_release", Role::release},
      {"sem_acquire", Role::acquire},
      {"pipeline", Role::pipeline},
      {"put", Role::pairwise, "ll*", "rr*"},
      // On a memory channel, the kernel leaves out the signal and the flush of these two.
      {"pws", Role::pairwise, "ll*", "rr*"},
      {"pwsf", Role::pairwise, "ll*", "rr*"},
      {"get", Role::pairwise, "rr*", "ll*"},
      {"ppkt", Role::pairwise, "ll*", "RR*"},
      {"copy", Role::combine, "l", "l"},
      {"re", Role::combine, "ll*", "l"},
      {"res", Role::combine, "ll*", "lr*"},
      {"rre", Role::combine, "lr*", "l"},
      {"rres", Role::combine, "lr*", "lr*"},
      {"rppkt", Role::combine, "L", "RR*"},
      {"cpkt", Role::combine, "l", "L"},
      {"upkt", Role::combine, "L", "l"},
      {"repkt", Role::combine, "lL*", "l"},
      {"respkt", Role::combine, "lL*", "lR*"},
      {"recpkt", Role::combine, "lL*", "lL"},
      {"recspkt", Role::combine, "lL*", "lLR*"},
      {"glres", Role::combine, "g", "g"},
      {"gstore", Role::combine, "l", "g"},
      {"gstorepkt", Role::combine, "L", "G"},
  });
  const auto* found = std::find_if(kinds.begin(), kinds.end(), [&](const OpKind& kind) { return kind.name == name; });
  if (found == kinds.end()) {
    throw Fault(fmt::format("the runtime has no operation '{}' for memory or switch channels", name));
  }
  return *found;
}

char letter_at(std::string_view pattern, std::size_t place) {
  if (pattern.ends_with('*')) {
    return pattern[std::min(place, pattern.size() - 2)];
  }
  return place < pattern.size() ? pattern[place] : '\0';
}

std::uint64_t Program::chunks() const { return std::max(gpus.front().input_chunks, gpus.front().output_chunks); }

std::string_view name_of(Buffer buffer) {
  constexpr std::array<std::string_view, 3> names{"input", "output", "scratch"};
  return names.at(static_cast<std::size_t>(buffer));
}

std::string name_of_op(std::size_t rank, std::size_t block, std::size_t number, const Op& op) {
  return fmt::format("gpu {}, block {}, operation {} ({})", rank, block, number, op.kind->name);
}

}  // namespace topoplan::write::msccl
