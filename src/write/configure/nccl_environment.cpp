// NCCL's defaults are mostly right, and a variable outlives the reason for it, so few are set.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/messages.hpp"
#include "base/shell.hpp"
#include "base/words.hpp"
#include "model/runtime_names.hpp"
#include "model/structure/nics.hpp"
#include "topoplan/configure.hpp"

namespace topoplan {
namespace write::configure {
namespace {

/// NCCL runs all its channels at one speed, so ports at half the fastest rate or less go if the rest carry as much
/// without them.
void drop_slow_ports(std::vector<const RdmaPort*>& ports) {
  double fastest = 0;
  std::multiset<double, std::greater<>> rates;
  for (const RdmaPort* port : ports) {
    if (port->rate) {
      fastest = std::max(fastest, *rates.insert(port->rate->bytes_per_second()));
    }
  }
  double best_total = 0;
  double least_rate = 0;
  double count = 0;
  for (const double rate : rates) {
    if (++count * rate > best_total) {
      best_total = count * rate;
      least_rate = rate;
    }
  }
  std::erase_if(ports, [&](const RdmaPort* port) {
    return port->rate && port->rate->bytes_per_second() < least_rate && port->rate->bytes_per_second() <= fastest / 2;
  });
}

/// Whether it is "mlx5_0" or "mlx4_0:2". NCCL would take any other comma or colon for the list's own.
bool fits_list(std::string_view port) {
  const std::size_t end = port.find_first_of(std::string_view(",:\0", 3));
  return end != 0 && !port.empty() &&
         (end == std::string_view::npos || (port[end] == ':' && words::whole_number(port.substr(end + 1))));
}

/// Empty if every port is wanted.
std::string hca_list(const std::vector<const RdmaPort*>& all, const std::vector<const RdmaPort*>& wanted) {
  constexpr std::size_t most_ports = 32;
  if (wanted.size() == all.size()) {
    return {};
  }
  const bool excludes = wanted.empty() || wanted.size() > most_ports;
  const std::set<const RdmaPort*> chosen(wanted.begin(), wanted.end());
  std::vector<std::string_view> names;
  for (const RdmaPort* port : all) {
    if (chosen.contains(port) != excludes) {
      names.push_back(port->name);
    }
  }
  if (names.size() > most_ports || !std::ranges::all_of(names, fits_list)) {
    throw Error("NCCL_IB_HCA can list at most 32 ports, with no comma or colon in their devices' names");
  }
  return fmt::format("{}={}", excludes ? "^" : "", fmt::join(names, ","));
}

class EnvironmentScript {
 public:
  EnvironmentScript(const Topology& topology, const std::vector<NodeIndex>& ranks)
      : topology_(topology), ranks_(ranks), hosts_(topology, ranks), nics_(topology) {
    for (const NodeIndex rank : ranks) {
      const Node& gpu = node(rank);
      if ((gpu.kind != NodeKind::cuda && gpu.kind != NodeKind::rocm) || gpu.kind != node(ranks.front()).kind) {
        throw Error(fmt::format("NCCL runs on NVIDIA's GPUs and RCCL on AMD's, but '{}' is of the kind {}",
                                excerpt(gpu.id), to_string(gpu.kind)));
      }
    }
    if (ranks.empty()) {
      throw Error("the topology has no GPUs");
    }
  }

  Configuration write(const std::string& topology_file) && {
    choose_devices();
    set_by_host(
        "NCCL_IB_HCA", [&](const Host& host) { return port_list(host); },
        "Only the working, fast ports near the GPUs. The = keeps mlx5_1 from matching mlx5_10 too.");
    if (hosts_.job_spans_hosts()) {
      keep_to_rails();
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

  /// One script serves all hosts, so where they differ it goes by their names. An empty value sets nothing. `also` is a
  /// command that goes with the variable.
  template <typename ValueOf>
  void set_by_host(std::string_view name, ValueOf value_of, std::string_view reason, std::string_view also = {}) {
    std::map<std::string, std::vector<std::string_view>> hosts_with;
    for (const Host& host : hosts_.of_job()) {
      hosts_with[value_of(host)].push_back(host.name);
    }
    const bool is_shared = hosts_with.size() == 1;
    hosts_with.erase("");
    if (hosts_with.empty()) {
      return;
    }
    const auto commands = [&](const std::string& value) {
      return fmt::format("export {}={}{}{}", name, shell_quoted(value),
                         also.empty() ? ""
                         : is_shared  ? "\n"
                                      : "; ",
                         also);
    };
    script_.text += fmt::format("\n# {}\n", reason);
    if (is_shared) {
      script_.text += commands(hosts_with.begin()->first) + '\n';
      return;
    }
    script_.warnings.push_back(fmt::format("{} differs between hosts, so the script goes by their names", name));
    const auto in_slurm = slurm_names(topology_);
    script_.text += "case ${SLURMD_NODENAME:-$(uname -n)} in\n";
    for (const auto& [value, hosts] : hosts_with) {
      std::set<std::string> patterns;
      for (const std::string_view host : hosts) {
        patterns.insert({shell_quoted(host), shell_quoted(host) + ".*", shell_quoted(in_slurm.at(host))});
      }
      script_.text += fmt::format("  ({}) {} ;;\n", fmt::join(patterns, "|"), commands(value));
    }
    script_.text += "esac\n";
  }

  /// Those that the ranks' driver numbers.
  [[nodiscard]] Nodes gpus_of(const Host& host) const {
    Nodes gpus = host.accelerators;
    std::erase_if(gpus, [&](NodeIndex gpu) { return node(gpu).kind != node(ranks_.front()).kind; });
    return gpus;
  }

  /// Empty if the job has all the host's GPUs in their order.
  [[nodiscard]] std::string device_list(const Host& host) const {
    std::vector<std::ptrdiff_t> numbers;
    const Nodes gpus = gpus_of(host);
    bool is_plain = host.ranks == gpus;
    for (const NodeIndex rank : host.ranks) {
      const auto place = std::ranges::find(gpus, rank) - gpus.begin();
      numbers.push_back(visibility_number(node(rank)).value_or(place));
      is_plain = is_plain && numbers.back() == place && !node(rank).unmasked_ordinal;
    }
    return is_plain ? "" : fmt::to_string(fmt::join(numbers, ","));
  }

  void choose_devices() {
    constexpr std::string_view reason = "The job's GPUs on each host, in the order of its ranks.";
    const auto list = [&](const Host& host) { return device_list(host); };
    if (node(ranks_.front()).kind == NodeKind::rocm) {
      // HIP would choose again among these by either of the others.
      set_by_host("ROCR_VISIBLE_DEVICES", list, reason, "unset HIP_VISIBLE_DEVICES CUDA_VISIBLE_DEVICES");
      return;
    }
    const auto order_matters = [&](const Host& host) {
      const Nodes gpus = gpus_of(host);
      return !list(host).empty() ||
             std::ranges::any_of(gpus, [&](NodeIndex gpu) { return node(gpu).name != node(gpus.front()).name; });
    };
    if (std::ranges::any_of(hosts_.of_job(), order_matters)) {
      set("CUDA_DEVICE_ORDER", "PCI_BUS_ID", "Number the GPUs as nvidia-smi does, not fastest first.");
    }
    set_by_host("CUDA_VISIBLE_DEVICES", list, reason);
  }

  [[nodiscard]] std::string port_list(const Host& host) const {
    std::vector<const RdmaPort*> all;
    std::vector<const RdmaPort*> working;
    std::vector<const RdmaPort*> near;
    const Nodes far = nics_.far_nics(host);
    for (const NodeIndex nic : host.nics) {
      const auto ports = ports_.find(nic);
      for (const RdmaPort& port : ports == ports_.end() ? std::span<const RdmaPort>() : std::span(ports->second)) {
        if (port.name.starts_with("rdmap") || port.name.starts_with("efa_")) {
          return {};  // AWS's plugin does not read the variable.
        }
        all.push_back(&port);
        if (port.works) {
          working.push_back(&port);
        }
        if (port.works && !std::ranges::binary_search(far, nic)) {
          near.push_back(&port);
        }
      }
    }
    std::vector<const RdmaPort*>& wanted = near.empty() ? working : near;
    drop_slow_ports(wanted);
    return hca_list(all, wanted);
  }

  void keep_to_rails() {
    const Tier networks = Structure(topology_, ranks_).networks_of(hosts_.of_job().front().nics);
    std::set<std::uint32_t> shared;
    for (const NodeIndex nic : hosts_.of_job().back().nics) {
      shared.insert(networks.group[nic]);
    }
    shared.erase(absent);
    if (shared.size() > 1) {
      set("NCCL_CROSS_NIC", "0", "No switch joins the rails, so a ring must use the same NIC on every host.");
    }
  }

  void use_c2c() {
    const auto is_c2c = [&](const Link& link) {
      return link.kind == LinkKind::other && link.status == LinkStatus::active &&
             std::minmax(link.from, link.to) ==
                 std::minmax(ranks_.front(), nics_.seat(ranks_.front()).cpu.value_or(absent));
    };
    if (!hosts_.of_job().front().nics.empty() && std::ranges::any_of(topology_.links(), is_c2c)) {
      set("NCCL_NET_GDR_C2C", "1", "GPUDirect RDMA through the Grace CPU: off in NCCL 2.26, the default from 2.27.");
    }
  }

  const Topology& topology_;
  Nodes ranks_;
  Hosts hosts_;
  Nics nics_;
  std::map<NodeIndex, std::vector<RdmaPort>> ports_ = rdma_ports(topology_);
  Configuration script_{"# Source this on every host. For all else, NCCL's defaults suit this topology.\n"};
};

}  // namespace
}  // namespace write::configure

Configuration nccl_environment(const Topology& topology, const NcclEnvironmentRequest& request) {
  return write::configure::EnvironmentScript(topology, request.ranks.empty() ? topology.default_ranks() : request.ranks)
      .write(request.topology_file);
}

}  // namespace topoplan
