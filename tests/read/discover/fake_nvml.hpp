// The machine that the fake libnvidia-ml.so.1 reports. A test fills it in, and then loads "local".
#pragma once

#include <string>
#include <vector>

#include "read/discover/nvml.hpp"

namespace topoplan::test {

struct FakeLink {
  static constexpr int no_port = -1;

  int type = read::nvml::remote_gpu;
  unsigned bus = 0xff;  ///< Of its peer.
  unsigned state = read::nvml::link_active;
  unsigned megabytes = 0;  ///< A second. 0 if it does not say.
};

struct FakeGpu {
  std::string name;
  unsigned bus = 0;
  std::vector<FakeLink> links{};
  unsigned nvlink_version = 0;
  unsigned lanes = 16;
  unsigned char cluster = 0;
  unsigned clique = 0;
  bool peer_access = true;
  bool lost = false;
  bool mig = false;
  unsigned char fabric_state = read::nvml::fabric_completed;
  read::nvml::Status fabric_status = read::nvml::success;
  unsigned health = 0;
};

struct FakeNvml {
  std::vector<FakeGpu> gpus{};  ///< Without any, the driver is not loaded.
  bool old_driver = false;      ///< It has no field values or fabric health, and does not tell a peer's type.
  int users = 0;
};

FakeNvml& fake_nvml();

}  // namespace topoplan::test
