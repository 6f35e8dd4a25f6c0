// Reads from MSCCL++'s plan files only what decides whether a plan serves a call.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/disjoint_sets.hpp"
#include "base/files.hpp"
#include "base/folder.hpp"
#include "base/json_reader.hpp"
#include "base/words.hpp"
#include "model/adjacency.hpp"
#include "topoplan/select.hpp"

namespace topoplan {
namespace {

std::span<const JsonValue> elements_at(const JsonValue& object, std::string_view key) {
  const JsonValue* list = object.find(key);
  return list != nullptr ? std::span(list->elements()) : std::span<const JsonValue>();
}

/// The format does not state it. Memory and switch channels work only within a node, so where they divide the GPUs into
/// equal groups, and port channels do the rest, those groups are the nodes. Any other plan is taken to be for one node.
std::size_t ranks_per_node_in(const std::vector<JsonValue>& gpus) {
  DisjointSets nodes(gpus.size());
  bool has_ports = false;
  for (NodeIndex gpu = 0; gpu < gpus.size(); ++gpu) {
    const auto join = [&](std::span<const JsonValue> peers) {
      for (const JsonValue& peer : peers) {
        nodes.join(gpu, static_cast<NodeIndex>(peer.whole(gpus.size() - 1)));
      }
    };
    for (const JsonValue& channel : elements_at(gpus[gpu], "channels")) {
      if (channel.at("channel_type").string() == "port") {
        has_ports = true;
        continue;
      }
      join(elements_at(channel, "connected_to"));
      for (const JsonValue& group : elements_at(channel, "rank_groups")) {
        join(elements_at(group, "ranks"));
      }
    }
  }
  std::vector<std::size_t> sizes(gpus.size());
  for (NodeIndex gpu = 0; gpu < gpus.size(); ++gpu) {
    ++sizes[nodes.of(gpu)];
  }
  const auto [least, most] = std::minmax_element(sizes.begin(), std::remove(sizes.begin(), sizes.end(), 0));
  return has_ports && *least == *most && *least > 1 ? *least : gpus.size();
}

/// Each buffer must divide into its chunks, in whole units of the alignment. The runtime divides by a count of 0 too.
Bytes size_step_in(const JsonValue& root, Collective collective) {
  constexpr std::uint64_t most_factor = 1U << 20U;
  constexpr std::uint64_t past_any_buffer = std::uint64_t{1} << 32U;
  const std::vector<JsonValue>& gpus = root.at("gpus").elements();
  std::uint64_t chunks = 1;
  for (const JsonValue& gpu : gpus) {
    for (const auto& [key, sharded_in] :
         {std::pair{"input_chunks", Collective::allgather}, {"output_chunks", Collective::reducescatter}}) {
      if (const JsonValue* count = gpu.find(key)) {
        const std::uint64_t factor = count->whole(most_factor) * (collective == sharded_in ? gpus.size() : 1);
        chunks = std::min(std::lcm(chunks, factor), past_any_buffer);
      }
    }
  }
  const JsonValue* alignment = root.find("buffer_alignment");
  return Bytes(chunks * (alignment != nullptr ? alignment->whole(most_factor) : 16));
}

std::optional<Collective> known_collective(const std::string& name) {
  try {
    return parse_collective(name);
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<ExecutionPlan> execution_plan_in(const JsonValue& root) {
  const auto collective = known_collective(root.at("collective").string());
  if (!collective) {
    return std::nullopt;
  }
  const JsonValue& gpus = root.at("gpus");
  if (gpus.elements().empty()) {
    gpus.fail("the plan has no GPUs");
  }
  ExecutionPlan plan{.name = root.at("name").string(), .collective = *collective, .world_size = gpus.elements().size()};
  if (plan.name.empty()) {
    root.at("name").fail("the plan's name is empty");
  }
  if (const JsonValue* stated = root.find("nranks_per_node")) {
    plan.ranks_per_node = stated->whole();
    if (plan.ranks_per_node == 0 || plan.world_size % plan.ranks_per_node != 0) {
      stated->must_be(fmt::format("a divisor of the {} GPUs", plan.world_size));
    }
  } else {
    plan.ranks_per_node = ranks_per_node_in(gpus.elements());
  }
  if (const JsonValue* in_place = root.find("inplace")) {
    plan.buffers = in_place->boolean() ? BufferMode::in_place : BufferMode::out_of_place;
  }
  if (const JsonValue* most = root.find("max_message_size")) {
    plan.most_size = Bytes(most->whole());
  }
  if (const JsonValue* least = root.find("min_message_size")) {
    // The runtime reads it as an int, so from 2 GiB it wraps around.
    const auto wrapped = static_cast<std::int32_t>(least->whole(plan.most_size.count()));
    plan.least_size = Bytes(static_cast<std::uint64_t>(std::int64_t{wrapped}));
  }
  plan.size_step = size_step_in(root, plan.collective);
  return plan;
}

std::vector<std::filesystem::path> plan_files_in(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files = files_at(folder);
  std::erase_if(files, [&](const std::filesystem::path& file) {
    return file != folder && !words::lower(file.string()).ends_with(".json");
  });
  return files;
}

}  // namespace

std::vector<ExecutionPlan> load_execution_plans(const std::filesystem::path& folder) {
  constexpr std::size_t most_bytes = std::size_t{256} << 20U;
  std::vector<ExecutionPlan> plans;
  for (const std::filesystem::path& file : plan_files_in(folder)) {
    const std::string text = read_file(file.string(), most_bytes);
    try {
      if (auto plan = execution_plan_in(parse_json(text))) {
        plan->file = file;
        plans.push_back(std::move(*plan));
      }
    } catch (const Error& error) {
      throw Error(fmt::format("{}: {}", file.string(), error.what()));
    }
  }
  return plans;
}

}  // namespace topoplan
