// NCCL's defaults are mostly right, and a variable outlives the reason for it, so few are set.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "formats/messages.hpp"
#include "formats/shell.hpp"
#include "topology/adjacency.hpp"
#include "topoplan/configure.hpp"
#include "topoplan/query.hpp"

namespace topoplan {
namespace configure {
namespace {

/// The name that the verbs library knows a NIC by, which readers keep as its name or its id. Empty if it has none.
std::string_view rdma_name(const Node& nic) {
  constexpr auto drivers =
      std::to_array<std::string_view>({"mlx", "bnxt_re", "ionic_", "irdma", "erdma", "hfi1_", "ibp", "ibs", "roce"});
  for (const std::string_view name :
       {std::string_view(nic.name), std::string_view(nic.id).substr(nic.id.rfind('/') + 1)}) {
    if (std::ranges::any_of(drivers, [&](std::string_view driver) { return name.starts_with(driver); })) {
      return name;
    }
  }
  return {};
}

struct JobHost {
  std::vector<NodeIndex> ranks;
  std::vector<NodeIndex> gpus;
  std::vector<NodeIndex> nics;
};

class EnvironmentScript {
 public:
  EnvironmentScript(const Topology& topology, const std::vector<NodeIndex>& ranks)
      : topology_(topology), adjacency_(Adjacency::of_traffic(topology)) {
    for (const NodeIndex rank : ranks) {
      const Node& gpu = node(NodeRef(rank).index_in(topology));
      if ((gpu.kind != NodeKind::cuda && gpu.kind != NodeKind::rocm) || gpu.kind != node(ranks.front()).kind) {
        throw Error(fmt::format("NCCL runs on NVIDIA's GPUs and RCCL on AMD's, but '{}' is of the kind {}",
                                excerpt(gpu.id), to_string(gpu.kind)));
      }
      hosts_[gpu.host].ranks.push_back(rank);
    }
    if (hosts_.empty()) {
      throw Error("the topology has no GPUs");
    }
    for (NodeIndex index = 0; index < topology.nodes().size(); ++index) {
      if (const auto host = hosts_.find(node(index).host); host != hosts_.end()) {
        if (node(index).kind == NodeKind::nic) {
          host->second.nics.push_back(index);
        } else if (node(index).kind == node(ranks.front()).kind) {
          host->second.gpus.push_back(index);
        }
      }
    }
    for (const Link& link : topology.links()) {
      for (const NodeIndex end : {link.from, link.to}) {
        if (link.kind == LinkKind::network && link.bandwidth && node(end).kind == NodeKind::nic) {
          port_rates_[end] += link.status == LinkStatus::active ? link.bandwidth->bytes_per_second() : 0;
        }
      }
    }
  }

  Configuration write(const std::string& topology_file) && {
    choose_devices();
    choose_adapters();
    if (hosts_.size() > 1) {
      keep_to_rails();
      require_nvlink();
    }
    use_c2c();
    if (!topology_file.empty()) {
      set("NCCL_TOPO_FILE", topology_file,
          "The path must hold on every host: NCCL goes on without a file that is missing.");
    }
    return std::move(script_);
  }

 private:
  [[nodiscard]] const Node& node(NodeIndex index) const { return topology_.nodes()[index]; }

  void set(std::string_view name, std::string_view value, std::string_view reason) {
    script_.text += fmt::format("\n# {}\nexport {}={}\n", reason, name, shell_quoted(value));
  }

  /// One script serves all hosts, so they must agree. An empty value sets nothing.
  template <typename ValueOf>
  void set_if_shared(std::string_view name, ValueOf value_of, std::string_view reason) {
    const std::string value = value_of(hosts_.begin()->second);
    if (std::ranges::any_of(hosts_, [&](const auto& host) { return value_of(host.second) != value; })) {
      script_.warnings.push_back(
          fmt::format("left out {}, which differs between hosts; export each with --hosts", name));
    } else if (!value.empty()) {
      set(name, value, reason);
    }
  }

  void choose_devices() {
    const bool is_nvidia = node(hosts_.begin()->second.ranks.front()).kind == NodeKind::cuda;
    if (is_nvidia) {
      set("CUDA_DEVICE_ORDER", "PCI_BUS_ID", "Number the GPUs as nvidia-smi does, not fastest first.");
    }
    const auto list = [&](const JobHost& host) {
      std::vector<std::ptrdiff_t> numbers;
      for (const NodeIndex rank : host.ranks) {
        numbers.push_back(node(rank).ordinal ? *node(rank).ordinal
                                             : std::ranges::find(host.gpus, rank) - host.gpus.begin());
      }
      return host.ranks == host.gpus ? "" : fmt::to_string(fmt::join(numbers, ","));
    };
    set_if_shared(is_nvidia ? "CUDA_VISIBLE_DEVICES" : "ROCR_VISIBLE_DEVICES", list,
                  "The job's GPUs on each host, in the order of its ranks.");
  }

  /// Those of the NICs that the fewest links inside the host part from the GPU.
  [[nodiscard]] std::vector<NodeIndex> nearest_to(NodeIndex gpu, const std::set<NodeIndex>& nics) const {
    std::set<NodeIndex> seen{gpu};
    std::vector<NodeIndex> found;
    for (std::vector<NodeIndex> level{gpu}; found.empty() && !level.empty();) {
      std::vector<NodeIndex> next;
      for (const NodeIndex from : level) {
        for (const auto& [to, link] : adjacency_.at(from)) {
          if (node(to).host == node(gpu).host && !is_accelerator(node(to).kind) && seen.insert(to).second) {
            (nics.contains(to) ? found : next).push_back(to);
          }
        }
      }
      level = std::move(next);
    }
    return found;
  }

  /// NCCL runs all its channels at one speed, so a slower port holds back the rest.
  [[nodiscard]] std::set<NodeIndex> fastest_adapters(const JobHost& host) const {
    std::set<NodeIndex> adapters;
    double fastest = 0;
    for (const NodeIndex nic : host.nics) {
      if (!rdma_name(node(nic)).empty()) {
        adapters.insert(nic);
        fastest = std::max(fastest, port_rates_.contains(nic) ? port_rates_.at(nic) : 0);
      }
    }
    std::erase_if(adapters,
                  [&](NodeIndex nic) { return port_rates_.contains(nic) && port_rates_.at(nic) <= fastest / 2; });
    return adapters;
  }

  void choose_adapters() {
    constexpr std::size_t most_adapters = 32;
    const auto list = [&](const JobHost& host) {
      const std::set<NodeIndex> adapters = fastest_adapters(host);
      std::set<NodeIndex> near;
      for (const NodeIndex rank : host.ranks) {
        const std::vector<NodeIndex> nearest = nearest_to(rank, adapters);
        near.insert(nearest.begin(), nearest.end());
      }
      // While GPUs have to share NICs, a far one still adds bandwidth.
      std::vector<std::string_view> names;
      for (const NodeIndex nic : near.size() >= host.ranks.size() ? near : adapters) {
        names.push_back(rdma_name(node(nic)));
      }
      const auto is_awkward = [](std::string_view name) {
        return name.find_first_of(std::string_view(",:\0", 3)) != std::string_view::npos;
      };
      if (names.size() > most_adapters || std::ranges::any_of(names, is_awkward)) {
        throw Error("NCCL_IB_HCA can list at most 32 NICs, with no comma or colon in their names");
      }
      return names.empty() ? "" : fmt::format("={}", fmt::join(names, ","));
    };
    set_if_shared("NCCL_IB_HCA", list, "The fastest NICs near the GPUs. The = keeps mlx5_1 from matching mlx5_10 too.");
  }

  [[nodiscard]] Groups joined_by(LinkKind kind) const {
    Groups groups(topology_.nodes().size());
    for (const Link& link : topology_.links()) {
      if (link.kind == kind && link.status == LinkStatus::active) {
        groups.join(link.from, link.to);
      }
    }
    return groups;
  }

  void keep_to_rails() {
    Groups networks = joined_by(LinkKind::network);
    std::set<NodeIndex> shared;
    for (const NodeIndex nic : hosts_.begin()->second.nics) {
      const auto is_joined = [&](NodeIndex other) { return networks.of(other) == networks.of(nic); };
      if (std::ranges::any_of(hosts_.rbegin()->second.nics, is_joined)) {
        shared.insert(networks.of(nic));
      }
    }
    if (shared.size() > 1) {
      set("NCCL_CROSS_NIC", "0", "No switch joins the rails, so a ring must use the same NIC on every host.");
    }
  }

  void require_nvlink() {
    Groups domains = joined_by(LinkKind::nvlink);
    std::set<NodeIndex> seen;
    if (std::ranges::any_of(
            hosts_, [&](const auto& host) { return !seen.insert(domains.of(host.second.ranks.front())).second; })) {
      set("NCCL_MNNVL_ENABLE", "1", "NVLink joins the hosts. Fail if NCCL cannot use it, instead of running slowly.");
    }
  }

  void use_c2c() {
    const JobHost& host = hosts_.begin()->second;
    const auto is_c2c = [&](const Adjacency::Entry& entry) {
      return topology_.links()[entry.link].kind == LinkKind::other && node(entry.to).kind == NodeKind::cpu;
    };
    if (!host.nics.empty() && std::ranges::any_of(adjacency_.at(host.ranks.front()), is_c2c)) {
      set("NCCL_NET_GDR_C2C", "1", "GPUDirect RDMA through the Grace CPU: off in NCCL 2.26, the default from 2.27.");
    }
  }

  const Topology& topology_;
  Adjacency adjacency_;
  std::map<std::string_view, JobHost> hosts_;
  std::map<NodeIndex, double> port_rates_;
  Configuration script_{"# Source this on every host. For all else, NCCL's defaults suit this topology.\n"};
};

}  // namespace
}  // namespace configure

Configuration nccl_environment(const Topology& topology, const NcclEnvironmentRequest& request) {
  return configure::EnvironmentScript(topology, request.ranks.empty() ? topology.default_ranks() : request.ranks)
      .write(request.topology_file);
}

}  // namespace topoplan
