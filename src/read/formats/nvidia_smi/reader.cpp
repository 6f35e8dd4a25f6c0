#include "read/formats/nvidia_smi/reader.hpp"

#include <fmt/format.h>

#include "base/messages.hpp"
#include "base/words.hpp"
#include "model/far_nics.hpp"
#include "model/presets/box_builder.hpp"
#include "read/formats/nvidia_smi/assemble.hpp"
#include "read/formats/nvidia_smi/nvlinks.hpp"
#include "read/formats/nvidia_smi/pcie_tree.hpp"
#include "read/formats/nvidia_smi/status.hpp"

namespace topoplan::read::nvidia_smi {
namespace {

/// A guessed model sets the links' rates, which are marked as assumed. A node has no such mark, so it stays unnamed.
Node node_for(const Device& device, const GpuChoice& gpu) {
  Node node{.id = words::lower(device.label),
            .kind = device.is_gpu ? NodeKind::cuda : NodeKind::nic,
            .ordinal = device.ordinal,
            .name = device.nic_name};
  if (device.is_gpu && !gpu.guessed) {
    node = hardware::gpu_node(gpu.model.value(), node.id, device.ordinal);
  }
  node.host = BoxBuilder::host;
  return node;
}

HostLinks host_links(const Matrix& matrix, const GpuChoice& gpu, const LoadOptions& options, Topology& box) {
  const int likeliest = gpu.model ? gpu.model->pcie_generation : matrix.says_soc ? 3 : 4;
  const int generation = options.pcie_generation.value_or(likeliest);
  HostLinks links{hardware::pcie(generation), hardware::socket_link(generation), std::nullopt};
  if (!options.pcie_generation) {
    links.pcie.bandwidth_origin = Origin::assumed;
    box.warn(
        fmt::format("the matrix does not give the PCIe generation; assumed Gen{} x16 at {}; set it with {}--pcie-gen",
                    generation, topoplan::to_string(links.pcie.bandwidth.value()), gpu.model ? "" : "--gpu or "));
  }
  if (gpu.on_grace) {
    links.gpu_to_cpu = hardware::nvlink_c2c();
    links.gpu_to_cpu->bandwidth_origin = gpu.guessed ? Origin::assumed : Origin::data_sheet;
  }
  return links;
}

Matrix read_matrix(std::string_view text) {
  const Scan found = scan(text);
  const Status status = scan_status(text);
  if (!shows_matrix(found) && !status.ports.empty()) {
    fail_at(status.ports.begin()->second.line,
            "this is `nvidia-smi nvlink -s`, which shows the links' state but no wiring; give `nvidia-smi topo -m`, "
            "alone or in the same text");
  }
  Matrix matrix = assemble(found);
  refine(matrix, status);
  matrix.named_gpus = gpus_named_in(text, NodeKind::cuda);
  return matrix;
}

void add_peer_refusals(const Matrix& matrix, Topology& box) {
  for (NodeIndex gpu = 0; gpu < matrix.devices.size(); ++gpu) {
    for (const std::size_t peer : matrix.devices[gpu].unreachable) {
      if (gpu < peer) {
        box.add_link(gpu, static_cast<NodeIndex>(peer), {.kind = LinkKind::pcie, .status = LinkStatus::unsupported});
      }
    }
  }
}

}  // namespace

bool recognises(std::string_view text) { return shows_matrix(scan(text)) || !scan_status(text).ports.empty(); }

Topology read(std::string_view text, const LoadOptions& options) {
  const Matrix matrix = read_matrix(text);
  Topology box;
  for (const std::string& warning : matrix.warnings) {
    box.warn(warning);
  }
  const GpuChoice gpu = choose_gpu(matrix, options, box);
  for (const Device& device : matrix.devices) {
    box.add_node(node_for(device, gpu));
  }
  add_pcie_tree(matrix, host_links(matrix, gpu, options, box), box);
  add_nvlinks(matrix, gpu, options, box);
  add_peer_refusals(matrix, box);
  return with_far_nics_idle(std::move(box));
}

}  // namespace topoplan::read::nvidia_smi
