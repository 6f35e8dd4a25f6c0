// A stand-in for NCCL on host memory, with sums of 4-byte elements. All of a group happens when it ends.
#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <vector>

struct ncclComm {
  int rank;
  int size;
};

namespace {

constexpr int invalid_usage = 5;

/// What each rank has offered in this group, by the sender and, for a send, the receiver.
std::map<std::pair<int, int>, const std::byte*> offers;
std::vector<std::function<void()>> deliveries;
bool in_group = false;

std::size_t type_bytes(int type) { return type == 6 || type == 9 ? 2 : 4; }

int offer(const void* input, const ncclComm* communicator, int peer = -1) {
  offers[{communicator->rank, peer}] = static_cast<const std::byte*>(input);
  return in_group ? 0 : invalid_usage;
}

void deliver_copy(void* output, std::pair<int, int> from, std::size_t bytes) {
  deliveries.emplace_back([=] { std::memmove(output, offers.at(from), bytes); });
}

template <typename Number>
void deliver_sum(void* output, std::size_t first, std::size_t count, int ranks) {
  deliveries.emplace_back([=] {
    for (std::size_t place = 0; place < count; ++place) {
      Number total = 0;
      for (int rank = 0; rank < ranks; ++rank) {
        total += reinterpret_cast<const Number*>(offers.at({rank, -1}))[first + place];
      }
      static_cast<Number*>(output)[place] = total;
    }
  });
}

int offer_to_sum(const void* input, void* output, std::size_t first, std::size_t count, int type,
                 const ncclComm* communicator) {
  (type == 7 ? deliver_sum<float> : deliver_sum<std::uint32_t>)(output, first, count, communicator->size);
  return type_bytes(type) == 4 ? offer(input, communicator) : invalid_usage;
}

}  // namespace

extern "C" {

int ncclGetVersion(int* version) {
  *version = 22803;
  return 0;
}

const char* ncclGetErrorString(int /*status*/) { return "invalid usage"; }

int ncclCommInitAll(ncclComm** communicators, int count, const int* /*gpus*/) {
  for (int rank = 0; rank < count; ++rank) {
    communicators[rank] = new ncclComm{rank, count};
  }
  return 0;
}

int ncclCommDestroy(ncclComm* communicator) {
  delete communicator;
  return 0;
}

int ncclGroupStart() {
  offers.clear();
  deliveries.clear();
  in_group = true;
  return 0;
}

int ncclGroupEnd() {
  for (const auto& deliver : deliveries) {
    deliver();
  }
  in_group = false;
  return 0;
}

int ncclAllReduce(const void* input, void* output, std::size_t count, int type, int /*sum*/, ncclComm* own,
                  void* /*stream*/) {
  return offer_to_sum(input, output, 0, count, type, own);
}

int ncclReduceScatter(const void* input, void* output, std::size_t count, int type, int /*sum*/, ncclComm* own,
                      void* /*stream*/) {
  return offer_to_sum(input, output, own->rank * count, count, type, own);
}

int ncclReduce(const void* input, void* output, std::size_t count, int type, int /*sum*/, int root, ncclComm* own,
               void* /*stream*/) {
  return offer_to_sum(input, output, 0, own->rank == root ? count : 0, type, own);
}

int ncclAllGather(const void* input, void* output, std::size_t count, int type, ncclComm* own, void* /*stream*/) {
  const std::size_t bytes = count * type_bytes(type);
  for (int rank = 0; rank < own->size; ++rank) {
    deliver_copy(static_cast<std::byte*>(output) + rank * bytes, {rank, -1}, bytes);
  }
  return offer(input, own);
}

int ncclBroadcast(const void* input, void* output, std::size_t count, int type, int root, ncclComm* own,
                  void* /*stream*/) {
  deliver_copy(output, {root, -1}, count * type_bytes(type));
  return offer(input, own);
}

int ncclSend(const void* input, std::size_t /*count*/, int /*type*/, int peer, ncclComm* own, void* /*stream*/) {
  return offer(input, own, peer);
}

int ncclRecv(void* output, std::size_t count, int type, int peer, ncclComm* own, void* /*stream*/) {
  deliver_copy(output, {peer, own->rank}, count * type_bytes(type));
  return 0;
}
}
