#include "read/discover/fake_nvml.hpp"

#include <algorithm>
#include <cstdio>

namespace topoplan::test {

FakeNvml& fake_nvml() {
  static FakeNvml machine;
  return machine;
}

namespace {

using read::nvml::Status;

template <typename Target, typename Value>
Status answer(Target* target, const Value& value) {
  *target = static_cast<Target>(value);
  return read::nvml::success;
}

bool is_present(const FakeLink& link) { return link.type != FakeLink::no_port; }

Status of_link(const FakeGpu* gpu, unsigned link) {
  if (link >= gpu->links.size()) {
    return gpu->links.empty() ? read::nvml::not_supported : read::nvml::invalid_argument;
  }
  return is_present(gpu->links[link]) ? read::nvml::success : read::nvml::not_supported;
}

}  // namespace

extern "C" {

Status nvmlInit_v2() {
  return fake_nvml().gpus.empty() ? read::nvml::driver_not_loaded : answer(&fake_nvml().users, fake_nvml().users + 1);
}
Status nvmlShutdown() { return answer(&fake_nvml().users, fake_nvml().users - 1); }
const char* nvmlErrorString(Status status) {
  return status == read::nvml::driver_not_loaded ? "Driver Not Loaded" : "Error";
}
Status nvmlDeviceGetCount_v2(unsigned* count) { return answer(count, fake_nvml().gpus.size()); }

Status nvmlDeviceGetHandleByIndex_v2(unsigned index, FakeGpu** gpu) {
  return fake_nvml().gpus.at(index).lost ? read::nvml::invalid_argument : answer(gpu, &fake_nvml().gpus.at(index));
}

Status nvmlDeviceGetName(FakeGpu* gpu, char* name, unsigned size) {
  std::snprintf(name, size, "%s", gpu->name.c_str());
  return read::nvml::success;
}

Status nvmlDeviceGetUUID(FakeGpu* gpu, char* uuid, unsigned size) {
  std::snprintf(uuid, size, "GPU-%02xabcdef-0000-0000-0000-000000000000", gpu->bus);
  return read::nvml::success;
}

Status nvmlDeviceGetPciInfo_v3(FakeGpu* gpu, read::nvml::PciInfo* pci) {
  return answer(pci, read::nvml::PciInfo{.bus = gpu->bus});
}
Status nvmlDeviceGetMemoryInfo(FakeGpu* /*gpu*/, read::nvml::Memory* memory) {
  return answer(&memory->total, 1ULL << 34U);
}
Status nvmlDeviceGetMaxPcieLinkGeneration(FakeGpu* /*gpu*/, unsigned* generation) { return answer(generation, 4); }
Status nvmlDeviceGetMaxPcieLinkWidth(FakeGpu* /*gpu*/, unsigned* lanes) { return answer(lanes, 16); }
Status nvmlDeviceGetCurrPcieLinkWidth(FakeGpu* gpu, unsigned* lanes) { return answer(lanes, gpu->lanes); }

Status nvmlDeviceGetFieldValues(FakeGpu* gpu, int count, read::nvml::Field* fields) {
  for (read::nvml::Field* field = fields; field != fields + count; ++field) {
    field->status = read::nvml::not_supported;
    if (fake_nvml().old_driver) {
      continue;
    }
    if (field->id == read::nvml::field_link_count) {
      field->status = answer(&field->value.number, std::count_if(gpu->links.begin(), gpu->links.end(), is_present));
    } else if (field->id == read::nvml::field_link_speed && of_link(gpu, field->scope) == read::nvml::success) {
      field->status = answer(&field->value.number, gpu->links[field->scope].megabytes);
    } else if (field->id == read::nvml::field_link_state && of_link(gpu, field->scope) == read::nvml::success) {
      field->status = answer(&field->value.number, gpu->links[field->scope].state);
    }
  }
  return read::nvml::success;
}

Status nvmlDeviceGetNvLinkState(FakeGpu* gpu, unsigned link, unsigned* state) {
  const Status status = of_link(gpu, link);
  return status != read::nvml::success ? status : answer(state, gpu->links[link].state == read::nvml::link_active);
}

Status nvmlDeviceGetNvLinkVersion(FakeGpu* gpu, unsigned /*link*/, unsigned* version) {
  return answer(version, gpu->nvlink_version);
}

Status nvmlDeviceGetNvLinkRemotePciInfo_v2(FakeGpu* gpu, unsigned link, read::nvml::PciInfo* pci) {
  return answer(pci, read::nvml::PciInfo{.bus = gpu->links.at(link).bus});
}

Status nvmlDeviceGetNvLinkRemoteDeviceType(FakeGpu* gpu, unsigned link, int* type) {
  return fake_nvml().old_driver ? read::nvml::not_supported : answer(type, gpu->links.at(link).type);
}

Status nvmlDeviceGetGpuFabricInfoV(FakeGpu* gpu, read::nvml::FabricInfo* fabric) {
  if (fake_nvml().old_driver || fabric->version != read::nvml::FabricInfo().version) {
    return read::nvml::invalid_argument;
  }
  return answer(fabric, read::nvml::FabricInfo{.cluster = {gpu->cluster},
                                               .status = gpu->fabric_status,
                                               .clique = gpu->clique,
                                               .state = gpu->fabric_state,
                                               .health = gpu->health});
}

Status nvmlDeviceGetGpuFabricInfo(FakeGpu* gpu, read::nvml::FirstFabricInfo* fabric) {
  return answer(fabric,
                read::nvml::FirstFabricInfo{{gpu->cluster}, gpu->fabric_status, gpu->clique, gpu->fabric_state});
}

Status nvmlDeviceGetMigMode(FakeGpu* gpu, unsigned* current, unsigned* pending) {
  *pending = 0;
  return answer(current, gpu->mig);
}

Status nvmlDeviceGetP2PStatus(FakeGpu* from, FakeGpu* to, int /*capability*/, int* status) {
  return answer(status, from->peer_access && to->peer_access ? read::nvml::p2p_ok : read::nvml::p2p_ok + 1);
}

}  // extern "C"

}  // namespace topoplan::test
