// What we call of NCCL 2.7 and later, which is opened at run time. The tests compare this with nccl.h.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

struct ncclComm;

namespace topoplan::run::cuda::nccl {

using Status = int;
using Communicator = ncclComm*;
using Type = int;
using Reduction = int;

inline constexpr Status success = 0;
inline constexpr Reduction sum = 0;
inline constexpr Type int32 = 2;
inline constexpr Type float16 = 6;
inline constexpr Type float32 = 7;
inline constexpr Type bfloat16 = 9;

Status ncclGetVersion(int* version);
const char* ncclGetErrorString(Status status);
Status ncclCommInitAll(Communicator* communicators, int count, const int* gpus);
Status ncclCommDestroy(Communicator communicator);
Status ncclGroupStart();
Status ncclGroupEnd();
Status ncclAllReduce(const void*, void*, std::size_t count, Type, Reduction, Communicator, cudaStream_t);
Status ncclReduceScatter(const void*, void*, std::size_t shard, Type, Reduction, Communicator, cudaStream_t);
Status ncclReduce(const void*, void*, std::size_t count, Type, Reduction, int root, Communicator, cudaStream_t);
Status ncclAllGather(const void*, void*, std::size_t shard, Type, Communicator, cudaStream_t);
Status ncclBroadcast(const void*, void*, std::size_t count, Type, int root, Communicator, cudaStream_t);
Status ncclSend(const void*, std::size_t count, Type, int peer, Communicator, cudaStream_t);
Status ncclRecv(void*, std::size_t count, Type, int peer, Communicator, cudaStream_t);

}  // namespace topoplan::run::cuda::nccl
