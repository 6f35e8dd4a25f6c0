// Compiles only if our declarations of NVML, which the fake library shares, agree with NVIDIA's header.
#include <nvml.h>

#include <cstddef>
#include <type_traits>

#include "read/discover/nvml.hpp"

namespace topoplan::read::nvml {
namespace {

template <typename Ours, typename Theirs>
constexpr bool same_shape() {
  if constexpr (std::is_same_v<Ours, Device>) {
    return std::is_same_v<Theirs, nvmlDevice_t>;
  } else if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    return same_shape<std::remove_pointer_t<Ours>, std::remove_pointer_t<Theirs>>();
  } else {
    return sizeof(Ours) == sizeof(Theirs);
  }
}

template <typename Result, typename... Ours, typename TheirResult, typename... Theirs>
constexpr bool same_call(Result (*)(Ours...), TheirResult (*)(Theirs...)) {
  return same_shape<Result, TheirResult>() && (same_shape<Ours, Theirs>() && ...);
}

#define SAME_CALL(function) static_assert(same_call(function, ::function))
SAME_CALL(nvmlInit_v2);
SAME_CALL(nvmlShutdown);
SAME_CALL(nvmlErrorString);
SAME_CALL(nvmlDeviceGetCount_v2);
SAME_CALL(nvmlDeviceGetHandleByIndex_v2);
SAME_CALL(nvmlDeviceGetName);
SAME_CALL(nvmlDeviceGetUUID);
SAME_CALL(nvmlDeviceGetPciInfo_v3);
SAME_CALL(nvmlDeviceGetMemoryInfo);
SAME_CALL(nvmlDeviceGetMaxPcieLinkGeneration);
SAME_CALL(nvmlDeviceGetMaxPcieLinkWidth);
SAME_CALL(nvmlDeviceGetCurrPcieLinkWidth);
SAME_CALL(nvmlDeviceGetFieldValues);
SAME_CALL(nvmlDeviceGetNvLinkState);
SAME_CALL(nvmlDeviceGetNvLinkVersion);
SAME_CALL(nvmlDeviceGetNvLinkRemotePciInfo_v2);
SAME_CALL(nvmlDeviceGetNvLinkRemoteDeviceType);
static_assert(same_call(
    nvmlDeviceGetGpuFabricInfoV, +[](nvmlDevice_t, nvmlGpuFabricInfo_v2_t*) { return NVML_SUCCESS; }));
static_assert(same_call(
    nvmlDeviceGetGpuFabricInfo, +[](nvmlDevice_t, nvmlGpuFabricInfo_t*) { return NVML_SUCCESS; }));
SAME_CALL(nvmlDeviceGetMigMode);
SAME_CALL(nvmlDeviceGetP2PStatus);

#define SAME_BITS(ours, theirs)                                               \
  static_assert((ours).shift == NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_##theirs && \
                (ours).mask == NVML_GPU_FABRIC_HEALTH_MASK_WIDTH_##theirs)
SAME_BITS(degraded_bandwidth, DEGRADED_BW);
SAME_BITS(route_recovery, ROUTE_RECOVERY);
SAME_BITS(route_unhealthy, ROUTE_UNHEALTHY);
SAME_BITS(timeout_recovery, ACCESS_TIMEOUT_RECOVERY);
SAME_BITS(misconfiguration, INCORRECT_CONFIGURATION);
SAME_BITS(partition_assigned, PARTITION_ASSIGNED);
SAME_BITS(manager_state, GFM_STATE);
SAME_BITS(access_capacity, ACCESS_CAPACITY);

static_assert(success == NVML_SUCCESS);
static_assert(invalid_argument == NVML_ERROR_INVALID_ARGUMENT);
static_assert(not_supported == NVML_ERROR_NOT_SUPPORTED);
static_assert(driver_not_loaded == NVML_ERROR_DRIVER_NOT_LOADED);
static_assert(function_not_found == NVML_ERROR_FUNCTION_NOT_FOUND);
static_assert(text_size == NVML_DEVICE_NAME_V2_BUFFER_SIZE);
static_assert(field_link_count == NVML_FI_DEV_NVLINK_LINK_COUNT);
static_assert(field_link_state == NVML_FI_DEV_NVLINK_GET_STATE);
static_assert(field_c2c_link_count == NVML_FI_DEV_C2C_LINK_COUNT);
static_assert(link_active == NVML_NVLINK_STATE_ACTIVE);
static_assert(link_asleep == NVML_NVLINK_STATE_SLEEP);
static_assert(remote_gpu == NVML_NVLINK_DEVICE_TYPE_GPU);
static_assert(remote_cpu == NVML_NVLINK_DEVICE_TYPE_IBMNPU);
static_assert(remote_switch == NVML_NVLINK_DEVICE_TYPE_SWITCH);
static_assert(p2p_read == NVML_P2P_CAPS_INDEX_READ);
static_assert(p2p_ok == NVML_P2P_STATUS_OK);
static_assert(p2p_unknown == NVML_P2P_STATUS_UNKNOWN);
static_assert(field_link_speed == NVML_FI_DEV_NVLINK_GET_SPEED);
static_assert(field_common_link_speed == NVML_FI_DEV_NVLINK_SPEED_MBPS_COMMON);
static_assert(mig_on == NVML_DEVICE_MIG_ENABLE);
static_assert(fabric_not_started == NVML_GPU_FABRIC_STATE_NOT_STARTED);
static_assert(fabric_in_progress == NVML_GPU_FABRIC_STATE_IN_PROGRESS);
static_assert(fabric_completed == NVML_GPU_FABRIC_STATE_COMPLETED);
static_assert(text_size >= NVML_DEVICE_UUID_V2_BUFFER_SIZE && max_links >= NVML_NVLINK_MAX_LINKS);
static_assert(link_active == NVML_FEATURE_ENABLED);
static_assert(FabricInfo().version == nvmlGpuFabricInfo_v2);
static_assert(nvlink_generations[NVML_NVLINK_VERSION_1_0] == 1);
static_assert(nvlink_generations[NVML_NVLINK_VERSION_2_0] == 2);
static_assert(nvlink_generations[NVML_NVLINK_VERSION_2_2] == 2);
static_assert(nvlink_generations[NVML_NVLINK_VERSION_3_0] == 3);
static_assert(nvlink_generations[NVML_NVLINK_VERSION_3_1] == 3);
static_assert(nvlink_generations[NVML_NVLINK_VERSION_4_0] == 4);
static_assert(nvlink_generations[NVML_NVLINK_VERSION_5_0] == 5);
static_assert(nvlink_generations[NVML_NVLINK_VERSION_6_0] == 6);

static_assert(offsetof(PciInfo, domain) == offsetof(nvmlPciInfo_t, domain));
static_assert(offsetof(PciInfo, bus) == offsetof(nvmlPciInfo_t, bus));
static_assert(offsetof(PciInfo, device) == offsetof(nvmlPciInfo_t, device));
static_assert(offsetof(PciInfo, bus_id) == offsetof(nvmlPciInfo_t, busId));
static_assert(offsetof(Memory, total) == offsetof(nvmlMemory_t, total));
static_assert(offsetof(Field, id) == offsetof(nvmlFieldValue_t, fieldId));
static_assert(offsetof(Field, scope) == offsetof(nvmlFieldValue_t, scopeId));
static_assert(offsetof(Field, status) == offsetof(nvmlFieldValue_t, nvmlReturn));
static_assert(offsetof(Field, value) == offsetof(nvmlFieldValue_t, value));
static_assert(offsetof(FabricInfo, cluster) == offsetof(nvmlGpuFabricInfo_v2_t, clusterUuid));
static_assert(offsetof(FabricInfo, status) == offsetof(nvmlGpuFabricInfo_v2_t, status));
static_assert(offsetof(FabricInfo, clique) == offsetof(nvmlGpuFabricInfo_v2_t, cliqueId));
static_assert(offsetof(FabricInfo, state) == offsetof(nvmlGpuFabricInfo_v2_t, state));
static_assert(offsetof(FabricInfo, health) == offsetof(nvmlGpuFabricInfo_v2_t, healthMask));
static_assert(offsetof(FirstFabricInfo, status) == offsetof(nvmlGpuFabricInfo_t, status));
static_assert(offsetof(FirstFabricInfo, clique) == offsetof(nvmlGpuFabricInfo_t, cliqueId));
static_assert(offsetof(FirstFabricInfo, state) == offsetof(nvmlGpuFabricInfo_t, state));

}  // namespace
}  // namespace topoplan::read::nvml
