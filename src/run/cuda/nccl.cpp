#include "run/cuda/nccl.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#define NCCL(function) nccl_function<decltype(nccl::function)>(#function)

namespace topoplan::run::cuda {
namespace {

/// It is never closed, as its threads may outlive a communicator.
void* nccl_library() {
  static void* const library = dlopen("libnccl.so.2", RTLD_LAZY);
  return library;
}

template <typename Function>
Function* nccl_function(const char* name) {
  void* function = nccl_library() == nullptr ? nullptr : dlsym(nccl_library(), name);
  if (function == nullptr) {
    throw Error(fmt::format("libnccl.so.2 cannot be opened, or has no {}", name));
  }
  return reinterpret_cast<Function*>(function);
}

void check_nccl(nccl::Status status) {
  if (status != nccl::success) {
    throw Error(fmt::format("NCCL failed: {}", NCCL(ncclGetErrorString)(status)));
  }
}

nccl::Type nccl_type(ElementType element) {
  return element == ElementType::float32    ? nccl::float32
         : element == ElementType::float16  ? nccl::float16
         : element == ElementType::bfloat16 ? nccl::bfloat16
                                            : nccl::int32;
}

}  // namespace

bool Nccl::is_installed() { return nccl_library() != nullptr; }

std::string Nccl::version() {
  int code = 0;
  check_nccl(NCCL(ncclGetVersion)(&code));
  const int major = code < 10000 ? 1000 : 10000;  // The code gained a digit in 2.9.
  return fmt::format("{}.{}.{}", code / major, code % major / 100, code % 100);
}

void Nccl::Destroy::operator()(nccl::Communicator communicator) const { NCCL(ncclCommDestroy)(communicator); }

Nccl::Nccl(const std::vector<int>& gpus) : streams_(gpus.begin(), gpus.end()) {
  std::vector<nccl::Communicator> handles(gpus.size());
  check_nccl(NCCL(ncclCommInitAll)(handles.data(), static_cast<int>(gpus.size()), gpus.data()));
  for (nccl::Communicator handle : handles) {
    communicators_.emplace_back(handle);
  }
}

void Nccl::enqueue(const Schedule& schedule, ElementType element, const RankMemory& memory) const {
  check_nccl(NCCL(ncclGroupStart)());
  for (std::uint32_t rank = 0; rank < communicators_.size(); ++rank) {
    enqueue_rank(schedule, element, memory, rank);
  }
  check_nccl(NCCL(ncclGroupEnd)());
}

void Nccl::enqueue_rank(const Schedule& schedule, ElementType element, const RankMemory& memory,
                        std::uint32_t rank) const {
  const std::byte* input = memory.address({rank, {execution::Buffer::input}});
  std::byte* output = memory.address({rank, {execution::Buffer::output}});
  const std::size_t count = schedule.size.count() / size_of(element);
  const std::size_t shard = count / communicators_.size();
  const nccl::Type type = nccl_type(element);
  const auto root = static_cast<int>(schedule.root);
  nccl::Communicator own = communicators_[rank].get();
  cudaStream_t stream = streams_[rank].get();
  switch (schedule.collective) {
    case Collective::allreduce:
      return check_nccl(NCCL(ncclAllReduce)(input, output, count, type, nccl::sum, own, stream));
    case Collective::reducescatter:
      return check_nccl(NCCL(ncclReduceScatter)(input, output, shard, type, nccl::sum, own, stream));
    case Collective::reduce:
      output = rank == schedule.root ? output : nullptr;
      return check_nccl(NCCL(ncclReduce)(input, output, count, type, nccl::sum, root, own, stream));
    case Collective::allgather:
      return check_nccl(NCCL(ncclAllGather)(input, output, shard, type, own, stream));
    case Collective::broadcast:
      return check_nccl(NCCL(ncclBroadcast)(output, output, count, type, root, own, stream));
    case Collective::alltoall:
      for (int peer = 0; peer < static_cast<int>(communicators_.size()); ++peer) {
        const std::size_t offset = peer * shard * size_of(element);
        check_nccl(NCCL(ncclSend)(input + offset, shard, type, peer, own, stream));
        check_nccl(NCCL(ncclRecv)(output + offset, shard, type, peer, own, stream));
      }
  }
}

}  // namespace topoplan::run::cuda

#undef NCCL
