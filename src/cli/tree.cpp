#include "base/words.hpp"
#include "cli/commands.hpp"
#include "cli/node_ids.hpp"
#include "cli/output.hpp"
#include "cli/print_result.hpp"
#include "cli/topology_arguments.hpp"
#include "topoplan/routes.hpp"

namespace topoplan::cli {
namespace {

/// As for `plan`, a number is a rank.
NodeIndex root_named(const Job& job, const std::string& text) {
  const auto rank = words::whole_number(text);
  if (rank && *rank >= job.ranks.size()) {
    throw Error(fmt::format("there is no rank {} among {}", *rank, job.ranks.size()));
  }
  return rank ? job.ranks[*rank] : job.topology.index(text);
}

void print_tree(const Topology& topology, const SpanningTree& tree) {
  print_line("root       {}{}", topology.nodes()[tree.root].id, tree.optimal ? "" : ", the best of those tried");
  print_line("depth      {}", tree.depth);
  if (tree.members.size() > 1) {
    print_line("bandwidth  {} on the narrowest edge, {} with all edges sending at once", to_string(tree.bandwidth),
               to_string(tree.shared_bandwidth));
  }
  for (const SpanningTree::Member& member : tree.members) {
    if (!member.children.empty()) {
      print_line("  {}: {}", topology.nodes()[member.device].id, id_list(topology, member.children, " "));
    }
  }
}

Status run_tree(const Arguments& arguments) {
  const Job job = load_job(arguments);
  const auto root = arguments.find("--root", [&](const std::string& text) { return root_named(job, text); });
  const SpanningTree tree = widest_tree(job.topology, job.ranks, {.root = root, .reduce = arguments.has("--reduce")});
  arguments.json() ? print_result(job.topology, tree) : print_tree(job.topology, tree);
  return Status::done;
}

}  // namespace

Command tree_command() {
  return {.name = "tree",
          .summary = "Find the widest spanning tree and, of those, the shallowest",
          .examples = {"topoplan tree dgx1-v100", "topoplan tree mi250 --root 3"},
          .parameters = with_topology({
              {"--root", "The root, by rank or id; by default the one with the best tree", "R"},
              {"--reduce", "Data flows towards the root, which matters only on one-way links"},
          }),
          .run = run_tree};
}

}  // namespace topoplan::cli
