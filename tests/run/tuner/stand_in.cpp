// Stands in for a network plugin that has a tuner of its own, with the interfaces from v2 to NEWEST.
// From 2000 bytes up it wants Tree with Simple, on as many channels as its interface's number.
#include <cstddef>
#include <cstdint>

namespace {

constexpr std::size_t least_bytes = 2000;
constexpr std::size_t refused_nodes = 13;
constexpr std::size_t recalibrated_ranks = 8;
int open_contexts = 0;

template <int version>
int init(std::size_t /*ranks*/, std::size_t nodes, void* /*logger*/, void** context) {
  if (nodes == refused_nodes) {
    return 3;
  }
  *context = new int(version);
  ++open_contexts;
  return 0;
}

template <int version>
int init_from_5(void** context, std::uint64_t /*id*/, std::size_t ranks, std::size_t nodes, void* logger,
                void* /*domains*/, double* constants) {
  if (ranks == recalibrated_ranks) {
    constants[143] = 1;
  }
  return init<version>(ranks, nodes, logger, context);
}

int info_2(void* context, int /*collective*/, std::size_t bytes, int /*collnet*/, int /*nvls*/, int /*operations*/,
           int* algorithm, int* protocol, int* channels) {
  if (bytes >= least_bytes) {
    *algorithm = 0;
    *protocol = 2;
    *channels = *static_cast<int*>(context);
  }
  return 0;
}

[[maybe_unused]] int info_3(void* context, int /*collective*/, std::size_t bytes, int /*operations*/, float* costs,
                            int /*algorithms*/, int /*protocols*/, int* channels) {
  if (bytes >= least_bytes) {
    costs[2] = 0;
    *channels = *static_cast<int*>(context);
  }
  return 0;
}

[[maybe_unused]] int info_from_4(void* context, int collective, std::size_t bytes, int operations, float* costs,
                                 int algorithms, int protocols, int registered, int* channels) {
  return registered == 1 ? info_3(context, collective, bytes, operations, costs, algorithms, protocols, channels) : 3;
}

[[maybe_unused]] int chunk_size(void* context, int /*collective*/, std::size_t /*bytes*/, int /*algorithm*/,
                                int /*protocol*/, int /*channels*/, std::size_t* chunk) {
  *chunk *= *static_cast<int*>(context);
  return 0;
}

int destroy(void* context) {
  delete static_cast<int*>(context);
  --open_contexts;
  return 0;
}

}  // namespace

template <typename Init, typename Info>
struct StandIn {
  const char* name;
  Init* init;
  Info* info;
  int (*destroy)(void*);
  int (*chunk_size)(void*, int, std::size_t, int, int, int, std::size_t*) = nullptr;
};
using Old = decltype(init<2>);
using New = decltype(init_from_5<5>);

extern "C" int stand_in_contexts() { return open_contexts; }

extern "C" const StandIn<Old, decltype(info_2)> ncclTunerPlugin_v2{"stand-in", init<2>, info_2, destroy};
#if NEWEST >= 3
extern "C" const StandIn<Old, decltype(info_3)> ncclTunerPlugin_v3{"stand-in", init<3>, info_3, destroy};
#endif
#if NEWEST >= 6
using Info = decltype(info_from_4);
extern "C" const StandIn<Old, Info> ncclTunerPlugin_v4{"stand-in", init<4>, info_from_4, destroy};
extern "C" const StandIn<New, Info> ncclTunerPlugin_v5{"stand-in", init_from_5<5>, info_from_4, destroy};
extern "C" const StandIn<New, Info> ncclTunerPlugin_v6{"stand-in", init_from_5<6>, info_from_4, destroy, chunk_size};
#endif
