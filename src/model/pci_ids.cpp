// Sources: the PCI ID Repository, and the lists of supported GPUs in NVIDIA's and AMD's drivers.
#include "model/pci_ids.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "model/hardware.hpp"

namespace topoplan::inline model::hardware {
namespace {

struct Product {
  std::uint32_t device;
  std::string_view name;
};

constexpr auto nvidia_products = std::to_array<Product>({
    {0x13f2, "M60"},
    {0x15f7, "P100 PCIe 12GB"},
    {0x15f8, "P100 PCIe"},
    {0x15f9, "P100"},
    {0x1b38, "P40"},
    {0x1db1, "V100 16GB"},
    {0x1db4, "V100 PCIe 16GB"},
    {0x1db5, "V100"},
    {0x1db6, "V100 PCIe"},
    {0x1db8, "V100"},
    {0x1df6, "V100S"},
    {0x1e04, "RTX 2080 Ti"},
    {0x1e07, "RTX 2080 Ti"},
    {0x1eb8, "T4"},
    {0x20b0, "A100 40GB"},
    {0x20b1, "A100 PCIe 40GB"},
    {0x20b2, "A100"},
    {0x20b3, "A100 64GB"},
    {0x20b5, "A100 PCIe"},
    {0x20b7, "A30"},
    {0x20bd, "A800 40GB"},
    {0x20f1, "A100 PCIe 40GB"},
    {0x20f3, "A800"},
    {0x20f5, "A800 PCIe"},
    {0x20f6, "A800 PCIe 40GB"},
    {0x2203, "RTX 3090 Ti"},
    {0x2204, "RTX 3090"},
    {0x2206, "RTX 3080"},
    {0x2230, "RTX A6000"},
    {0x2231, "RTX A5000"},
    {0x2232, "RTX A4500"},
    {0x2233, "RTX A5500"},
    {0x2235, "A40"},
    {0x2236, "A10"},
    {0x2237, "A10G"},
    {0x2321, "H100 NVL"},
    {0x2322, "H800 PCIe"},
    {0x2324, "H800"},
    {0x2329, "H20"},
    {0x232c, "H20-3e"},
    {0x2330, "H100"},
    {0x2331, "H100 PCIe"},
    {0x2335, "H200"},
    {0x2339, "H100"},
    {0x233a, "H800 NVL"},
    {0x233b, "H200 NVL"},
    {0x2342, "GH200"},
    {0x2348, "GH200 144GB"},
    {0x24b0, "RTX A4000"},
    {0x2531, "RTX A2000"},
    {0x2571, "RTX A2000 12GB"},
    {0x25b6, "A16"},
    {0x2684, "RTX 4090"},
    {0x26b1, "RTX 6000 Ada"},
    {0x26b2, "RTX 5000 Ada"},
    {0x26b3, "RTX 5880 Ada"},
    {0x26b5, "L40"},
    {0x26b9, "L40S"},
    {0x26ba, "L20"},
    {0x2704, "RTX 4080"},
    {0x27b1, "RTX 4500 Ada"},
    {0x27b2, "RTX 4000 Ada"},
    {0x27b8, "L4"},
    {0x2901, "B200"},
    {0x2941, "GB200"},
    {0x2b85, "RTX 5090"},
    {0x2bb1, "RTX PRO 6000"},
    {0x2bb5, "RTX PRO 6000"},
    {0x2e12, "GB10"},
    {0x3182, "B300"},
    {0x31c2, "GB300"},
});

constexpr auto amd_products = std::to_array<Product>({
    {0x66a1, "MI50"},
    {0x738c, "MI100"},
    {0x738e, "MI100"},
    {0x7408, "MI250X"},
    {0x740c, "MI250"},
    {0x740f, "MI210"},
    {0x74a0, "MI300A"},
    {0x74a1, "MI300X"},
    {0x74a2, "MI308X"},
    {0x74a5, "MI325X"},
    {0x74a9, "MI300X"},
    {0x74b5, "MI300X"},
    {0x74b9, "MI325X"},
    {0x74bd, "MI300X"},
    {0x75a0, "MI350X"},
    {0x75a3, "MI355X"},
});

std::string_view name_in(std::span<const Product> products, std::uint32_t device) {
  const auto found =
      std::find_if(products.begin(), products.end(), [&](const Product& product) { return product.device == device; });
  return found == products.end() ? std::string_view() : found->name;
}

}  // namespace

std::string_view pci_product(std::uint32_t vendor, std::uint32_t device) {
  if (vendor == nvidia_vendor) {
    return name_in(nvidia_products, device);
  }
  return vendor == amd_vendor ? name_in(amd_products, device) : std::string_view();
}

std::optional<std::uint32_t> pci_device(const Node& gpu) {
  const std::optional<GpuModel> wanted = find_gpu_model(gpu.name);
  if (!wanted) {
    return std::nullopt;
  }
  std::optional<std::uint32_t> found;
  for (const Product& product :
       wanted->kind == NodeKind::cuda ? std::span<const Product>(nvidia_products) : amd_products) {
    if (product.name.starts_with(wanted->name) && gpu_model(product.name).name == wanted->name) {
      if (gpu_node(gpu_model(product.name), {}, 0).memory == gpu.memory) {
        return product.device;
      }
      found = found.value_or(product.device);
    }
  }
  return found;
}

}  // namespace topoplan::inline model::hardware
