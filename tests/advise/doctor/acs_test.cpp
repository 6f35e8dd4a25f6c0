#include <filesystem>

#include "advise/doctor/helpers.hpp"
#include "support/scratch.hpp"

namespace topoplan::test {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view root_port = "devices/pci0000:00/0000:00:01.1";
constexpr std::string_view second_root_port = "devices/pci0000:00/0000:00:03.1";
constexpr std::string_view upstream = "devices/pci0000:00/0000:00:01.1/0000:80:00.0";

class Acs : public testing::Test {
 protected:
  /// ACS is the second extended capability, at 0x148.
  void add_bridge(std::string_view folder, char control, std::size_t size = 4096) {
    std::string config(4096, '\0');
    config.replace(0x100, 4, "\x01\x00\x81\x14", 4);
    config.replace(0x148, 5, "\x0d\x00\x01\x00\x5f", 5);
    config[0x14e] = control;
    write_config(folder, config.substr(0, size));
  }

  void write_config(std::string_view folder, const std::string& config) {
    fs::create_directories(sysfs_.path(folder));
    sysfs_.write(fmt::format("{}/config", folder), config);
  }

  void add_gpu(std::string_view bridge, int number) {
    const std::string bus_id = fmt::format("0000:1{}:00.0", number);
    fs::create_directories(fs::path(sysfs_.path(bridge)) / bus_id);
    fs::create_directories(sysfs_.path("bus/pci/devices"));
    fs::create_directory_symlink(fs::path("../../..") / bridge / bus_id, sysfs_.path("bus/pci/devices/" + bus_id));
  }

  Diagnosis behind_switch(char control, std::size_t size = 4096) {
    add_bridge(root_port, 0, size);
    add_bridge(upstream, 0, size);
    for (const int gpu : {0, 1}) {
      const std::string port = fmt::format("{}/0000:81:0{}.0", upstream, gpu);
      add_bridge(port, gpu == 1 ? control : '\0', size);
      add_gpu(port, gpu);
    }
    return examine();
  }

  Diagnosis examine() { return Diagnosis(nccl_box(gpu_pci(0) + gpu_pci(1)), {}, sysfs_.path("")); }

 private:
  Scratch sysfs_;
};

TEST_F(Acs, RedirectInASwitchIsAFault) {
  const Diagnosis box = behind_switch('\x1d');
  EXPECT_EQ(box.faults(), Checks{"acs"});
  EXPECT_EQ(box.ids_of("acs"), "gpu1");
  EXPECT_TRUE(mentions(box.of("acs").fix, "for port in 0000:81:01.0; do setpci"));
}

TEST_F(Acs, SourceValidationAloneRedirectsNothing) { EXPECT_TRUE(behind_switch('\x01').findings().empty()); }

TEST_F(Acs, SaysWhenOnlyRootCouldTell) {
  const Diagnosis box = behind_switch('\x1d', 64);
  EXPECT_EQ(box.faults(), Checks{});
  EXPECT_EQ(box.warnings(), Checks{"acs-unknown"});
}

// NVIDIA/nccl#2079
TEST_F(Acs, NamesRootPortsThatRedirect) {
  add_bridge(root_port, '\x1d');
  add_bridge(second_root_port, '\x08');
  add_gpu(root_port, 0);
  add_gpu(second_root_port, 1);
  const Diagnosis box = examine();
  EXPECT_EQ(box.warnings(), Checks{"acs"});
  EXPECT_TRUE(mentions(box.of("acs").evidence, "0000:00:01.1, 0000:00:03.1"));
}

TEST_F(Acs, SurvivesAListThatRunsInACircleAndABridgeWithNone) {
  write_config(root_port, std::string(4096, '\xff').replace(0x100, 4, "\x01\x00\x01\x10", 4));
  write_config(second_root_port, std::string(256, '\0'));
  add_gpu(root_port, 0);
  add_gpu(second_root_port, 1);
  EXPECT_TRUE(examine().findings().empty());
}

}  // namespace
}  // namespace topoplan::test
