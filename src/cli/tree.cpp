#include "base/words.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/print_result.hpp"
#include "cli/topology_arguments.hpp"
#include "topoplan/routes.hpp"

namespace topoplan::cli {
namespace {

void print_tree(const Topology& topology, const SpanningTree& tree) {
  Table facts{{"root", topology.nodes()[tree.root].id + (tree.optimal ? "" : ", the best of those tried")},
              {"depth", words::counted(tree.depth, "device")}};
  if (tree.members.size() > 1) {
    facts.push_back(
        {"bandwidth", fmt::format("{} of link bandwidth on the slowest edge; {} algbw when all edges send at once",
                                  to_string(tree.bandwidth), to_string(tree.shared_bandwidth))});
  }
  print_table(facts);
  std::vector<SpanningTree::Member> parents = tree.members;
  std::erase_if(parents, [](const SpanningTree::Member& member) { return member.children.empty(); });
  const std::size_t shown = room_for(parents.size(), 16);
  for (const SpanningTree::Member& parent : std::span(parents).first(shown)) {
    print_line("  {} -> {}", topology.nodes()[parent.device].id, id_list(topology, parent.children, " "));
  }
  print_rest(parents.size(), shown, "parent");
}

Status run_tree(const Arguments& arguments) {
  const Job job = load_job(arguments);
  const auto root =
      arguments.has("--root") && !job.ranks.empty() ? std::optional(job.ranks[root_of(arguments, job)]) : std::nullopt;
  const SpanningTree tree = widest_tree(job.topology, job.ranks, {.root = root, .reduce = arguments.has("--reduce")});
  arguments.json() ? print_result(job.topology, tree) : print_tree(job.topology, tree);
  return Status::done;
}

}  // namespace

Command tree_command() {
  return {.name = "tree",
          .summary = "Find the broadcast tree whose slowest edge is fastest and, of those, the shallowest",
          .examples = {"topoplan tree dgx1-v100", "topoplan tree mi250 --root 3"},
          .parameters = with_topology({
              {"--root", "The root, by rank or id; by default the one with the best tree", "R"},
              {"--reduce", "Data flows towards the root, which matters only on one-way links"},
          }),
          .run = run_tree};
}

}  // namespace topoplan::cli
