#include "read/discover/nvidia_health.hpp"

namespace topoplan::read::discovery {
namespace {

/// A part of the fabric's health mask, which is bad from `first_bad` to `last_bad`.
struct HealthCheck {
  nvml::HealthBits bits;
  unsigned first_bad;
  unsigned last_bad;
  Symptom symptom;
  const char* cause;
};

// clang-format off
constexpr auto health_checks = std::to_array<HealthCheck>({
    {nvml::degraded_bandwidth, 1,  1, Symptom::fabric_degraded,  "its bandwidth is reduced"},
    {nvml::route_recovery,     1,  1, Symptom::fabric_degraded,  "its routes are being recovered"},
    {nvml::route_unhealthy,    1,  1, Symptom::fabric_degraded,  "a route is unhealthy"},
    {nvml::timeout_recovery,   1,  1, Symptom::fabric_degraded,  "it is recovering from an access timeout"},
    {nvml::misconfiguration,   2, 15, Symptom::fabric_not_ready, "it is configured incorrectly"},
    {nvml::partition_assigned, 2,  2, Symptom::fabric_not_ready, "no partition is assigned"},
    {nvml::manager_state,      2,  2, Symptom::fabric_degraded,  "the global fabric manager is disconnected"},
    {nvml::access_capacity,    2,  3, Symptom::fabric_degraded,  "its access links are limited"},
});
// clang-format on

}  // namespace

nvml::FabricInfo fabric_of(const NvmlLibrary& library, nvml::Device gpu) {
  if (nvml::FabricInfo fabric; NVML(library, nvmlDeviceGetGpuFabricInfoV, gpu, &fabric) == nvml::success) {
    return fabric;
  }
  if (nvml::FirstFabricInfo first; NVML(library, nvmlDeviceGetGpuFabricInfo, gpu, &first) == nvml::success) {
    return {.cluster = first.cluster, .status = first.status, .clique = first.clique, .state = first.state};
  }
  return {};
}

bool is_divided(const NvmlLibrary& library, nvml::Device gpu) {
  unsigned current = 0;
  unsigned pending = 0;
  return NVML(library, nvmlDeviceGetMigMode, gpu, &current, &pending) == nvml::success && current == nvml::mig_on;
}

std::vector<GpuTrouble> troubles_of(const NvmlLibrary& library, nvml::Device gpu) {
  if (is_divided(library, gpu)) {
    return {{Symptom::mig_enabled, "an instance has only a part of the GPU, and no NVLink"}};
  }
  const nvml::FabricInfo fabric = fabric_of(library, gpu);
  std::vector<GpuTrouble> troubles;
  if (fabric.state == nvml::fabric_not_started || fabric.state == nvml::fabric_in_progress) {
    troubles.push_back(
        {Symptom::fabric_not_ready,
         fmt::format("registration with the fabric manager {}",
                     fabric.state == nvml::fabric_in_progress ? "has not finished" : "has not started")});
  }
  if (fabric.state == nvml::fabric_completed && fabric.status != nvml::success &&
      fabric.status != nvml::not_supported) {
    troubles.push_back({Symptom::fabric_not_ready, "registration failed with " + library.describe(fabric.status)});
  }
  for (const HealthCheck& check : health_checks) {
    const unsigned value = fabric.health >> check.bits.shift & check.bits.mask;
    if (value >= check.first_bad && value <= check.last_bad) {
      troubles.push_back({check.symptom, check.cause});
    }
  }
  return troubles;
}

}  // namespace topoplan::read::discovery
