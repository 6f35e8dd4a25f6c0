#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

#include "base/words.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/print_result.hpp"
#include "cli/topology_arguments.hpp"
#include "topoplan/query.hpp"

namespace topoplan::cli {
namespace {

// What fits a terminal, however large the cluster.
constexpr std::size_t most_table_rows = 12;
constexpr std::size_t most_matrix_devices = 16;
constexpr std::size_t most_selected_matrix_devices = 72;

/// Prints a row for each sort of item, in order of first appearance. `describe` gives the cells after the count.
template <typename Item, typename SortOf, typename Describe>
void print_tally(const std::vector<Item>& items, std::string_view noun, TableRow heading, SortOf sort_of,
                 Describe describe) {
  std::map<std::invoke_result_t<SortOf, const Item&>, std::size_t> row_of;
  std::vector<std::size_t> counts;
  Table table{std::move(heading)};
  for (const Item& item : items) {
    if (const auto row = row_of.find(sort_of(item)); row != row_of.end()) {
      ++counts[row->second];
    } else if (room_for(counts.size() + 1, most_table_rows) > counts.size()) {
      row_of.emplace(sort_of(item), counts.size());
      counts.push_back(1);
      table.push_back(describe(item));
    }
  }
  if (items.empty()) {
    return;
  }
  for (std::size_t row = 0; row < counts.size(); ++row) {
    table[row + 1].insert(table[row + 1].begin(), std::to_string(counts[row]));
  }
  print_line();
  print_table(table, "<", "  ");
  print_rest(items.size(), std::reduce(counts.begin(), counts.end()), noun);
}

void print_nodes(const Topology& topology) {
  print_tally(
      topology.nodes(), "node", {"Nodes", "Kind", "Model", "Memory", ""},
      [](const Node& node) {
        return std::tuple(node.kind, std::string_view(node.name), node.memory, node.aggregates, node.forwards);
      },
      [](const Node& node) -> std::vector<std::string> {
        const char* const role = node.aggregates ? "reduces in the switch" : (node.forwards ? "forwards traffic" : "");
        return {std::string(to_string(node.kind)), node.name,
                node.memory || is_accelerator(node.kind) ? or_unknown(node.memory) : "", role};
      });
}

std::string link_name(const Link& link) {
  return fmt::format("{}{}{}", to_string(link.kind), link.generation ? fmt::format(" gen{}", *link.generation) : "",
                     link.count > 1 ? fmt::format(" x{}", link.count) : "");
}

template <typename Quantity>
std::string link_figure(const std::optional<Quantity>& figure, Origin origin) {
  return or_unknown(figure) + (figure && origin == Origin::assumed ? " (assumed)" : "");
}

void print_links(const Topology& topology) {
  const auto ends_of = [&](const Link& link) {
    const NodeKind from = topology.nodes()[link.from].kind;
    const NodeKind to = topology.nodes()[link.to].kind;
    return link.directed || from < to ? std::pair(from, to) : std::pair(to, from);
  };
  print_tally(
      topology.links(), "link", {"Links", "Kind", "Between", "Link bandwidth each way", "Latency"},
      [&](const Link& link) {
        return std::tuple(link.kind, ends_of(link), link.bandwidth, link.latency, link.count, link.generation,
                          link.status, link.directed, link.bandwidth_origin, link.latency_origin);
      },
      [&](const Link& link) -> std::vector<std::string> {
        const auto [from, to] = ends_of(link);
        return {link_name(link), fmt::format("{} {} {}", to_string(from), link.directed ? "->" : "-", to_string(to)),
                link.status == LinkStatus::active ? link_figure(link.bandwidth, link.bandwidth_origin)
                                                  : std::string(to_string(link.status)),
                link_figure(link.latency, link.latency_origin)};
      });
}

/// All the ranks if they fit; else the first, and no more than fill the first host.
std::vector<NodeIndex> matrix_devices(const Job& job, bool listed) {
  if (job.ranks.size() <= (listed ? most_selected_matrix_devices : most_matrix_devices)) {
    return job.ranks;
  }
  const auto host_of = [&](NodeIndex node) -> const std::string& { return job.topology.nodes()[node].host; };
  const auto first = job.ranks.begin();
  const auto limit = first + most_matrix_devices;
  const auto next_host = std::find_if(first, limit, [&](NodeIndex rank) { return host_of(rank) != host_of(*first); });
  return {first, next_host - first > 1 ? next_host : limit};
}

/// GB/s, unless that would leave even the fastest pair with a fraction.
std::pair<std::string_view, double> matrix_unit(const BandwidthMatrix& matrix) {
  std::optional<Bandwidth> fastest;
  for (std::size_t from = 0; from < matrix.size(); ++from) {
    for (std::size_t to = 0; to < matrix.size(); ++to) {
      fastest = from == to ? fastest : std::max(fastest, matrix[from][to]);
    }
  }
  return fastest > Bandwidth() && fastest < 1_GBps ? std::pair("MB/s", 1e6) : std::pair("GB/s", 1e9);
}

void print_matrix(const Topology& topology, const std::vector<NodeIndex>& devices) {
  const BandwidthMatrix matrix = bandwidth_matrix(topology, devices);
  const auto [unit, scale] = matrix_unit(matrix);
  Table table{{"", ""}};
  bool any_unknown = false;
  bool any_apart = false;
  for (std::size_t from = 0; from < devices.size(); ++from) {
    table.front().push_back(std::to_string(from));
    table.push_back({topology.nodes()[devices[from]].id, std::to_string(from)});
    for (std::size_t to = 0; to < devices.size(); ++to) {
      const std::optional<Bandwidth> rate = matrix[from][to];
      std::string cell = from == to ? "." : "?";
      if (from != to && rate) {
        cell = rate == Bandwidth() ? "-" : fmt::format("{:.4g}", rate->bytes_per_second() / scale);
      }
      any_unknown = any_unknown || cell == "?";
      any_apart = any_apart || cell == "-";
      table.back().push_back(std::move(cell));
    }
  }
  print_line();
  print_line("Link bandwidth of the best route from row to column, in {}{}{}", unit,
             any_apart ? "; - needs another device to relay" : "", any_unknown ? "; ? is unknown" : "");
  print_table(table, "<>", "  ");
}

/// Says what the matrix leaves out, with the route from the first rank to the last as a sample of it.
void print_remainder(const Job& job, std::size_t shown) {
  const std::vector<Node>& nodes = job.topology.nodes();
  print_line("  These are the first {} of {}; --devices chooses any {} or fewer.", shown, job.ranks.size(),
             most_selected_matrix_devices);
  if (const auto far = connection(job.topology, job.ranks.front(), job.ranks.back())) {
    print_line();
    print_line("From {} to {}: link bandwidth {}, latency {}, {}", nodes[job.ranks.front()].id,
               nodes[job.ranks.back()].id, or_unknown(far->bandwidth), or_unknown(far->latency),
               words::counted(far->route.size() - 1, "hop"));
  }
}

Status run_show(const Arguments& arguments) {
  const Job job = load_job(arguments);
  const bool selected = arguments.has("--devices") || arguments.has("--devices-per-node");
  const auto census = write::results::census_of(job.topology, job.ranks, selected);
  const std::vector<NodeIndex> shown = matrix_devices(job, arguments.has("--devices") || arguments.has("--all"));
  if (arguments.json()) {
    print_result(job.topology, census,
                 {{"warnings", job.topology.warnings()},
                  {"matrix", JsonObject{{"devices", ids_of(job.topology, shown)},
                                        {"bandwidth", bandwidth_matrix(job.topology, shown)}}}});
    return Status::done;
  }
  print_line("{}{} on {} with {}; class {}", selected ? "Selected: " : "",
             words::counted(census.accelerators, "accelerator"), words::counted(census.hosts, "host"),
             words::counted(census.nics, "NIC"), to_string(census.fabric));
  if (selected) {
    print_line("The nodes and links below are those of the whole topology.");
  }
  print_nodes(job.topology);
  print_links(job.topology);
  if (shown.size() > 1) {
    print_matrix(job.topology, shown);
  }
  if (shown.size() < job.ranks.size()) {
    print_remainder(job, shown.size());
  }
  return Status::done;
}

}  // namespace

Command show_command() {
  return {.name = "show",
          .summary = "Summarise a topology: its devices, its links and the bandwidth between each pair",
          .examples = {"nvidia-smi topo -m | topoplan show -", "topoplan show dgx-h100 --nodes 16"},
          .parameters = with_topology({}),
          .run = run_show};
}

}  // namespace topoplan::cli
