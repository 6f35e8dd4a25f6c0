#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/json_reader.hpp"
#include "write/mscclpp/program.hpp"

namespace topoplan::write::msccl {
namespace {

using Texts = std::vector<std::string>;

/// An array with a line for each element.
std::string tall_array(const Texts& elements, std::size_t depth) {
  const std::string indent(2 * depth, ' ');
  return fmt::format("[\n{0}  {1}\n{0}]", indent, fmt::join(elements, ",\n  " + indent));
}

char type_letter(Buffer buffer) { return name_of(buffer).front(); }

std::string chunks_json(const std::vector<Chunks>& list) {
  Texts texts;
  for (const Chunks& chunks : list) {
    const std::string where =
        chunks.reach == Reach::local
            ? fmt::format(R"("type": "{}")", type_letter(chunks.buffer))
            : fmt::format(R"("{}": {})", chunks.reach == Reach::remote ? "buffer_id" : "switch_channel_id", chunks.id);
    texts.push_back(fmt::format(R"({{{}, "index": {}, "size": {}}})", where, chunks.index, chunks.count));
  }
  return fmt::format("[{}]", fmt::join(texts, ", "));
}

/// Of anything but a pipeline.
std::string op_json(const Op& op) {
  std::string fields;
  switch (op.kind->role) {
    case Role::barrier:
      fields = fmt::format(R"(, "barrier_id": {}, "num_threadblocks": {})", op.barrier, op.barrier_blocks);
      break;
    case Role::signal:
    case Role::wait:
      fields = fmt::format(R"(, "channel_type": "memory", "channel_ids": [{}])", fmt::join(op.ids, ", "));
      break;
    case Role::release:
    case Role::acquire:
      fields = fmt::format(R"(, "semaphore_ids": [{}])", fmt::join(op.ids, ", "));
      break;
    case Role::combine:
    case Role::pairwise:
      fields = fmt::format(R"(, "channel_type": "{}", "src_buff": {}, "dst_buff": {})",
                           op.destinations.front().reach == Reach::group ? "switch" : "memory", chunks_json(op.sources),
                           chunks_json(op.destinations));
      break;
    default:
      break;
  }
  return fmt::format(R"({{"name": "{}"{}}})", op.kind->name, fields);
}

std::string pipeline_json(const Op& pipeline) {
  Texts body;
  for (const Op& op : pipeline.body) {
    body.push_back(op_json(op));
  }
  return fmt::format(R"({{"name": "pipeline", "iter_context": {{"unit_size": {}, "num_chunks": {}}}, "ops": {}}})",
                     pipeline.unit_bytes, pipeline.pipeline_chunks, tall_array(body, 3));
}

std::string block_json(const Block& block, std::size_t id) {
  Texts ops;
  for (const Op& op : block.ops) {
    ops.push_back(op.kind->role == Role::pipeline ? pipeline_json(op) : op_json(op));
  }
  return fmt::format(R"({{"id": {}, "channels": [{{"channel_type": "memory", "channel_ids": [{}]}}, )"
                     R"({{"channel_type": "switch", "channel_ids": [{}]}}], )"
                     R"("remote_buffer_refs": [{{"access_channel_type": "memory", "remote_buffer_ids": [{}]}}], )"
                     R"("ops": {}}})",
                     id, fmt::join(block.channels, ", "), fmt::join(block.groups, ", "), fmt::join(block.remotes, ", "),
                     tall_array(ops, 2));
}

std::string gpu_json(const Gpu& gpu, std::size_t id) {
  Texts channels{fmt::format(R"({{"channel_type": "memory", "connected_to": [{}]}})", fmt::join(gpu.channels, ", "))};
  for (const Group& group : gpu.groups) {
    channels.push_back(fmt::format(
        R"({{"channel_type": "switch", "buffer_type": "{}", "rank_groups": [{{"size": {}, "ranks": [{}]}}]}})",
        type_letter(group.buffer), gpu.input_chunks, fmt::join(group.ranks, ", ")));
  }
  Texts remotes;
  for (const RemoteBuffer& remote : gpu.remotes) {
    remotes.push_back(fmt::format(R"({{"rank": {}, "type": "{}", "access_channel_types": ["memory"]}})", remote.rank,
                                  type_letter(remote.buffer)));
  }
  Texts semaphores;
  for (const std::uint32_t value : gpu.semaphores) {
    semaphores.push_back(fmt::format(R"({{"init_value": {}}})", value));
  }
  Texts blocks;
  for (const Block& block : gpu.blocks) {
    blocks.push_back(block_json(block, blocks.size()));
  }
  return fmt::format(R"({{"id": {}, "input_chunks": {}, "output_chunks": {}, "scratch_chunks": {},
   "channels": [{}],
   "remote_buffers": [{}],
   "semaphores": [{}],
   "threadblocks": {}}})",
                     id, gpu.input_chunks, gpu.output_chunks, gpu.scratch_chunks, fmt::join(channels, ", "),
                     fmt::join(remotes, ", "), fmt::join(semaphores, ", "), tall_array(blocks, 1));
}

}  // namespace

std::string write_program(const Program& program) {
  Texts gpus;
  for (const Gpu& gpu : program.gpus) {
    gpus.push_back(gpu_json(gpu, gpus.size()));
  }
  return fmt::format(R"({{"name": {}, "collective": "{}", "protocol": "Simple", "inplace": {},
 "reuse_resources": false, "use_double_scratch_buffer": false, "buffer_alignment": {}, "num_threads_per_block": {},
 "min_message_size": {}, "max_message_size": {},
 "gpus": {}}}
)",
                     json_string(program.name), to_string(program.collective), program.in_place, program.alignment,
                     program.threads, program.least_size, program.most_size, tall_array(gpus, 0));
}

}  // namespace topoplan::write::msccl
