// NVIDIA's and AMD's machines. Only the NICs of the compute network are shown, not those for storage or management.
#include <array>

#include "model/hardware.hpp"
#include "model/presets/box_builder.hpp"
#include "model/presets/builtin.hpp"

namespace topoplan::inline model::inline catalogue {
namespace {

using hardware::GpuModel;

/// Two GPUs and the number of links between them.
struct Wire {
  NodeIndex a;
  NodeIndex b;
  int count;
};

/// PCIe switches that are all alike, spread evenly over the sockets.
struct PcieTree {
  int gpus_each;
  int nics_each;
  std::string_view nic_name;
  Bandwidth nic_rate;
};

BoxBuilder box_of(const GpuModel& model, int gpus, int sockets) {
  return {hardware::gpu_node(model, "gpu", 0), gpus, sockets, model.pcie_generation};
}

void add_leaf(BoxBuilder& box, NodeIndex parent, int first_gpu, const PcieTree& tree) {
  const NodeIndex leaf = box.add_pcie_switch(parent);
  for (int gpu = first_gpu; gpu < first_gpu + tree.gpus_each; ++gpu) {
    box.connect(static_cast<NodeIndex>(gpu), leaf, box.pcie());
  }
  for (int nic = 0; nic < tree.nics_each; ++nic) {
    box.add_nic(leaf, tree.nic_name, tree.nic_rate);
  }
}

BoxBuilder eight_gpus(const GpuModel& model, const PcieTree& tree) {
  BoxBuilder box = box_of(model, 8, 2);
  for (int gpu = 0; gpu < 8; gpu += tree.gpus_each) {
    add_leaf(box, box.socket(gpu / 4), gpu, tree);
  }
  return box;
}

/// Traffic is striped over all the NVSwitches of a box, so they act as one.
void add_nvswitch(BoxBuilder& box, const GpuModel& model) {
  box.add_fabric_switch({.id = "nvs0", .host = BoxBuilder::host, .name = "NVSwitch", .aggregates = model.nvls},
                        hardware::nvlink(model, model.nvlinks));
}

void add_full_mesh(BoxBuilder& box, NodeIndex gpus, const LinkProperties& link) {
  for (NodeIndex a = 0; a < gpus; ++a) {
    for (NodeIndex b = a + 1; b < gpus; ++b) {
      box.connect(a, b, link);
    }
  }
}

Topology dgx1_v100() {
  constexpr auto cube_mesh = std::to_array<Wire>({{0, 1, 1},
                                                  {0, 2, 1},
                                                  {0, 3, 2},
                                                  {1, 2, 2},
                                                  {1, 3, 1},
                                                  {2, 3, 2},  //
                                                  {4, 5, 1},
                                                  {4, 6, 1},
                                                  {4, 7, 2},
                                                  {5, 6, 2},
                                                  {5, 7, 1},
                                                  {6, 7, 2},  //
                                                  {0, 4, 2},
                                                  {1, 5, 2},
                                                  {2, 6, 1},
                                                  {3, 7, 1}});
  const GpuModel model = hardware::gpu_model("V100");
  BoxBuilder box = eight_gpus(model, {2, 1, "ConnectX-4", hardware::infiniband_edr});
  for (const Wire& wire : cube_mesh) {
    box.connect(wire.a, wire.b, hardware::nvlink(model, wire.count));
  }
  return box.finish();
}

/// Two levels of PCIe switches. The trunks between its two boards run at full rate, so one NVSwitch serves here too.
Topology dgx2() {
  const GpuModel model = hardware::gpu_model("V100");
  BoxBuilder box = box_of(model, 16, 2);
  for (int gpu = 0; gpu < 16; gpu += 4) {
    const NodeIndex upper = box.add_pcie_switch(box.socket(gpu / 8));
    for (const int first : {gpu, gpu + 2}) {
      add_leaf(box, upper, first, {2, 1, "ConnectX-5", hardware::infiniband_edr});
    }
  }
  add_nvswitch(box, model);
  return box.finish();
}

Topology switched_dgx(std::string_view gpu, const PcieTree& tree) {
  const GpuModel model = hardware::gpu_model(gpu);
  BoxBuilder box = eight_gpus(model, tree);
  add_nvswitch(box, model);
  return box.finish();
}

constexpr PcieTree switch_for_each_gpu{1, 1, "ConnectX-7", hardware::infiniband_ndr};

/// Each GPU reaches its NIC through its Grace CPU.
BoxBuilder grace_box(const GpuModel& model, int sockets, std::string_view nic_name, Bandwidth nic_rate) {
  BoxBuilder box = box_of(model, 4, sockets);
  for (int gpu = 0; gpu < 4; ++gpu) {
    const NodeIndex grace = box.socket(gpu * sockets / 4);
    box.connect(static_cast<NodeIndex>(gpu), grace, hardware::nvlink_c2c());
    box.add_nic(grace, nic_name, nic_rate);
  }
  return box;
}

Topology gb200_tray() {
  const GpuModel model = hardware::gpu_model("GB200");
  BoxBuilder box = grace_box(model, 2, "ConnectX-7", hardware::infiniband_ndr);
  box.add_fabric_switch({.id = "nvs0", .name = "NVL72", .aggregates = model.nvls},
                        hardware::nvlink(model, model.nvlinks));
  return box.finish();
}

Topology gh200_quad() {
  const GpuModel model = hardware::gpu_model("GH200");
  BoxBuilder box = grace_box(model, 4, "Slingshot 11", hardware::slingshot_11);
  add_full_mesh(box, 4, hardware::nvlink(model, model.nvlinks / 3));
  return box.finish();
}

/// Four packages of two GPUs. Other boards number the same wiring differently.
Topology mi250() {
  constexpr auto wires = std::to_array<Wire>({{0, 1, 4},
                                              {2, 3, 4},
                                              {4, 5, 4},
                                              {6, 7, 4},
                                              {0, 4, 2},
                                              {2, 6, 2},  //
                                              {0, 6, 1},
                                              {1, 3, 1},
                                              {1, 7, 1},
                                              {2, 4, 1},
                                              {3, 5, 1},
                                              {5, 7, 1}});
  BoxBuilder box = eight_gpus(hardware::gpu_model("MI250"), {4, 2, "ConnectX-6", hardware::infiniband_hdr});
  for (const Wire& wire : wires) {
    box.connect(wire.a, wire.b, hardware::link(LinkKind::xgmi, hardware::xgmi_mi250, wire.count));
  }
  return box.finish();
}

Topology mi300x() {
  BoxBuilder box = eight_gpus(hardware::gpu_model("MI300X"), switch_for_each_gpu);
  add_full_mesh(box, 8, hardware::link(LinkKind::xgmi, hardware::xgmi_mi300x));
  return box.finish();
}

// clang-format off
constexpr auto gpu_table = std::to_array<Preset>({
    {"dgx1-v100", dgx1_v100},
    {"dgx2", dgx2},
    {"dgx-a100", [] { return switched_dgx("A100", {2, 2, "ConnectX-6", hardware::infiniband_hdr}); }},
    {"dgx-h100", [] { return switched_dgx("H100", switch_for_each_gpu); }},
    {"dgx-h200", [] { return switched_dgx("H200", switch_for_each_gpu); }},
    {"dgx-b200", [] { return switched_dgx("B200", switch_for_each_gpu); }},
    {"gb200-nvl72", gb200_tray},
    {"gh200-quad", gh200_quad},
    {"mi250", mi250},
    {"mi300x", mi300x},
});
// clang-format on

}  // namespace

std::span<const Preset> gpu_presets() { return gpu_table; }

}  // namespace topoplan::inline model::inline catalogue
