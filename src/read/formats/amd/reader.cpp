#include "read/formats/amd/reader.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/numbers.hpp"
#include "base/words.hpp"
#include "model/presets/box_builder.hpp"
#include "read/formats/amd/report.hpp"
#include "read/formats/amd/xgmi.hpp"
#include "read/formats/gpu_option.hpp"
#include "read/formats/named_gpus.hpp"

namespace topoplan::read::amd {
namespace {

/// The driver's weight for one xGMI hop. GPUs that reach each other through a third have a multiple of it.
constexpr int xgmi_weight = 15;

bool is_wired(const Report& report, int a, int b, Topology& box) {
  const Cell* type = report.find(Table::type, a, b);
  const Cell* weight = report.find(Table::weight, a, b);
  const Cell* hops = report.find(Table::hops, a, b);
  const Cell* bandwidth = report.find(Table::bandwidth, a, b);
  if (type == nullptr && weight == nullptr) {
    throw Error(
        fmt::format("the input has neither a weight nor a link type for GPU{} to GPU{}; give all the output of "
                    "`rocm-smi --showtopo` or `amd-smi topology`",
                    a, b));
  }
  if (type == nullptr) {
    box.warn("the input has no link types, so it is partial; took the pairs of weight 15 for xGMI links");
    return small_number(weight->text) == xgmi_weight;
  }
  if (type->text != "xgmi") {
    return false;
  }
  if (weight != nullptr) {
    return small_number(weight->text) < 2 * xgmi_weight;
  }
  box.warn("the input has no weights, so it is partial; took every XGMI pair for wired, which on an MI250 is too many");
  return (hops == nullptr || hops->text == "1") && (bandwidth == nullptr || bandwidth->text != "0-0");
}

/// The range runs from the rate of one link to that of all the pair's links.
std::optional<int> count_in(const Cell* bandwidth) {
  if (bandwidth == nullptr) {
    return std::nullopt;
  }
  const std::vector<std::string_view> ends = words::split(bandwidth->text, '-');
  const int one = small_number(ends[0]).value_or(0);
  const int all = small_number(ends[1]).value_or(0);
  return one > 0 && all >= one ? std::optional(all / one) : std::nullopt;
}

std::vector<Wire> wires_of(const Report& report, Topology& box) {
  std::vector<Wire> wires;
  const auto gpus = static_cast<NodeIndex>(report.gpus.size());
  for (NodeIndex a = 0; a < gpus; ++a) {
    for (NodeIndex b = a + 1; b < gpus; ++b) {
      const int from = box.nodes()[a].ordinal.value();
      const int to = box.nodes()[b].ordinal.value();
      if (is_wired(report, from, to, box)) {
        wires.push_back({a, b, count_in(report.find(Table::bandwidth, from, to))});
      }
      const Cell* access = report.find(Table::access, from, to);
      if (access != nullptr && (access->text == "disabled" || access->text == "false")) {
        box.warn("some GPUs have no peer access, so their traffic is copied through the host and slower than planned");
        box.add_link(a, b, {.kind = LinkKind::pcie, .status = LinkStatus::unsupported});
      }
    }
  }
  return wires;
}

void add_cpus(const Report& report, const LinkProperties& pcie, Topology& box) {
  std::map<int, std::vector<NodeIndex>> by_numa_node;
  NodeIndex next = 0;
  for (const auto& [gpu, numa_node] : report.gpus) {
    by_numa_node[numa_node.value_or(0)].push_back(next++);
    if (!numa_node && report.gpus.size() > 1) {
      box.warn("the input does not say which CPU each GPU is on; assumed the first");
    }
  }
  const auto first_cpu = static_cast<NodeIndex>(box.nodes().size());
  for (const auto& [number, gpus] : by_numa_node) {
    const NodeIndex cpu = box.add_node(
        {.id = fmt::format("cpu{}", number), .kind = NodeKind::cpu, .host = BoxBuilder::host, .ordinal = number});
    for (NodeIndex earlier = first_cpu; earlier < cpu; ++earlier) {
      box.add_link(earlier, cpu, hardware::socket_link(pcie.generation.value()));
    }
    for (const NodeIndex gpu : gpus) {
      box.add_link(gpu, cpu, pcie);
    }
  }
}

}  // namespace

bool recognises(std::string_view text) { return shows_json(text) || shows_tables(text); }

Topology read(std::string_view text, const LoadOptions& options) {
  const Report report = shows_tables(text) ? read_tables(text) : read_json_report(text);
  auto model = given_gpu(options, NodeKind::rocm);
  Topology box;
  if (const auto named = model ? std::nullopt : agreed_gpu(gpus_named_in(text, NodeKind::rocm))) {
    model = named->model;
    box.warn(fmt::format("took the GPU model, {}, from line {}; --gpu overrides it", model->name, named->line));
  }
  for (const auto& [gpu, numa_node] : report.gpus) {
    const std::string id = fmt::format("gpu{}", gpu);
    Node node = model ? hardware::gpu_node(*model, id, gpu) : Node{.id = id, .kind = NodeKind::rocm, .ordinal = gpu};
    node.host = BoxBuilder::host;
    node.bus_id = report.bus_ids.contains(gpu) ? report.bus_ids.at(gpu) : "";
    box.add_node(std::move(node));
  }
  std::vector<Wire> wires = wires_of(report, box);
  // More than three peers for each GPU came with the MI300, and so did Gen5.
  const int likeliest = model ? model->pcie_generation : 2 * wires.size() > 3 * report.gpus.size() ? 5 : 4;
  add_xgmi(std::move(wires), {.model = model, .reported = report.link_rate}, box);
  add_cpus(report, given_pcie(options, likeliest, box), box);
  return box;
}

}  // namespace topoplan::read::amd
