// Compiles only if our declarations of NCCL agree with its own header.
#include <nccl.h>

#include <type_traits>

#include "run/cuda/nccl_api.hpp"

namespace topoplan::test {
namespace {

namespace ours = run::cuda::nccl;

static_assert(ours::success == ncclSuccess && ours::sum == ncclSum);
static_assert(ours::int32 == ncclInt32 && ours::float32 == ncclFloat32);
static_assert(ours::float16 == ncclFloat16 && ours::bfloat16 == ncclBfloat16);

template <typename Type>
using AsPassed = std::conditional_t<std::is_enum_v<Type> && sizeof(Type) == sizeof(int), int, Type>;
template <typename Function>
struct Called;
template <typename Result, typename... Parameters>
struct Called<Result(Parameters...)> {
  using Type = AsPassed<Result>(AsPassed<Parameters>...);
};

#define SAME(function) static_assert(std::is_same_v<Called<decltype(::function)>::Type, decltype(ours::function)>)
SAME(ncclGetVersion);
SAME(ncclGetErrorString);
SAME(ncclCommInitAll);
SAME(ncclCommDestroy);
SAME(ncclGroupStart);
SAME(ncclGroupEnd);
SAME(ncclAllReduce);
SAME(ncclReduceScatter);
SAME(ncclReduce);
SAME(ncclAllGather);
SAME(ncclBroadcast);
SAME(ncclSend);
SAME(ncclRecv);

}  // namespace
}  // namespace topoplan::test
