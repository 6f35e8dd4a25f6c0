// The part of NVML's binary interface that `local` uses. tests/discover/nvml_header_check.cpp compares it with nvml.h.
#pragma once

#include <array>
#include <cstdint>

namespace topoplan::read::nvml {

using Status = int;
using Device = struct OpaqueDevice*;

inline constexpr Status success = 0;
inline constexpr Status invalid_argument = 2;
inline constexpr Status not_supported = 3;
inline constexpr Status driver_not_loaded = 9;
inline constexpr Status function_not_found = 13;

inline constexpr unsigned text_size = 96;  ///< Of a name or a UUID.
inline constexpr unsigned max_links = 36;

inline constexpr unsigned field_common_link_speed = 90;  ///< In MB/s, like field_link_speed.
inline constexpr unsigned field_link_count = 91;
inline constexpr unsigned field_link_speed = 164;
inline constexpr unsigned field_link_state = 165;
inline constexpr unsigned field_c2c_link_count = 170;

inline constexpr unsigned link_active = 1;
inline constexpr unsigned link_asleep = 2;  ///< To save power; it wakes for traffic.
inline constexpr int remote_gpu = 0;
inline constexpr int remote_cpu = 1;
inline constexpr int remote_switch = 2;
inline constexpr int p2p_read = 0;
inline constexpr int p2p_ok = 0;
inline constexpr int p2p_unknown = 6;
inline constexpr unsigned mig_on = 1;
inline constexpr unsigned char fabric_not_started = 1;
inline constexpr unsigned char fabric_in_progress = 2;
inline constexpr unsigned char fabric_completed = 3;
/// The generation for each value of nvmlNvlinkVersion_t.
inline constexpr std::array nvlink_generations = {0, 1, 2, 2, 3, 3, 4, 5, 6};

/// A part of FabricInfo::health.
struct HealthBits {
  unsigned shift;
  unsigned mask;
};
inline constexpr HealthBits degraded_bandwidth{0, 3};
inline constexpr HealthBits route_recovery{2, 3};
inline constexpr HealthBits route_unhealthy{4, 3};
inline constexpr HealthBits timeout_recovery{6, 3};
inline constexpr HealthBits misconfiguration{8, 15};
inline constexpr HealthBits partition_assigned{12, 3};
inline constexpr HealthBits manager_state{14, 3};
inline constexpr HealthBits access_capacity{18, 7};

struct PciInfo {
  std::array<char, 16> legacy_bus_id{};
  unsigned domain = 0;
  unsigned bus = 0;
  unsigned device = 0;
  unsigned device_id = 0;
  unsigned subsystem_id = 0;
  std::array<char, 32> bus_id{};
};

struct Memory {
  std::uint64_t total = 0;
  std::uint64_t free = 0;
  std::uint64_t used = 0;
};

struct Field {
  unsigned id = 0;
  unsigned scope = 0;
  std::int64_t timestamp = 0;
  std::int64_t latency = 0;
  int type = 0;
  Status status = not_supported;
  union {
    std::uint64_t widest = 0;
    unsigned number;
  } value{};
};

struct FabricInfo {
  unsigned version = sizeof(FabricInfo) | 2U << 24U;
  std::array<unsigned char, 16> cluster{};
  Status status = not_supported;
  unsigned clique = 0;
  unsigned char state = 0;
  unsigned health = 0;
};

/// All that older drivers give.
struct FirstFabricInfo {
  std::array<unsigned char, 16> cluster{};
  Status status = not_supported;
  unsigned clique = 0;
  unsigned char state = 0;
};

// Declared for their types only: the library is opened at run time.
Status nvmlInit_v2();
Status nvmlShutdown();
const char* nvmlErrorString(Status status);
Status nvmlDeviceGetCount_v2(unsigned* count);
Status nvmlDeviceGetHandleByIndex_v2(unsigned index, Device* device);
Status nvmlDeviceGetName(Device device, char* name, unsigned size);
Status nvmlDeviceGetUUID(Device device, char* uuid, unsigned size);
Status nvmlDeviceGetPciInfo_v3(Device device, PciInfo* pci);
Status nvmlDeviceGetMemoryInfo(Device device, Memory* memory);
Status nvmlDeviceGetMaxPcieLinkGeneration(Device device, unsigned* generation);
Status nvmlDeviceGetMaxPcieLinkWidth(Device device, unsigned* lanes);
Status nvmlDeviceGetCurrPcieLinkWidth(Device device, unsigned* lanes);
Status nvmlDeviceGetFieldValues(Device device, int count, Field* fields);
Status nvmlDeviceGetNvLinkState(Device device, unsigned link, unsigned* state);
Status nvmlDeviceGetNvLinkVersion(Device device, unsigned link, unsigned* version);
Status nvmlDeviceGetNvLinkRemotePciInfo_v2(Device device, unsigned link, PciInfo* pci);
Status nvmlDeviceGetNvLinkRemoteDeviceType(Device device, unsigned link, int* type);
Status nvmlDeviceGetGpuFabricInfoV(Device device, FabricInfo* fabric);
Status nvmlDeviceGetGpuFabricInfo(Device device, FirstFabricInfo* fabric);
Status nvmlDeviceGetMigMode(Device device, unsigned* current, unsigned* pending);
Status nvmlDeviceGetP2PStatus(Device from, Device to, int capability, int* status);

}  // namespace topoplan::read::nvml
