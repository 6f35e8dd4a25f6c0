#include "base/json_writer.hpp"
#include "write/mscclpp/program.hpp"

namespace topoplan::write::msccl {
namespace {

std::string_view type_letter(Buffer buffer) { return name_of(buffer).substr(0, 1); }

void write_chunks(JsonWriter& json, const Chunks& chunks) {
  json.object([&] {
    if (chunks.reach == Reach::local) {
      json.member("type", type_letter(chunks.buffer));
    } else {
      json.member(chunks.reach == Reach::remote ? "buffer_id" : "switch_channel_id", chunks.id);
    }
    json.members({{"index", chunks.index}, {"size", chunks.count}});
  });
}

void write_op(JsonWriter& json, const Op& op) {
  const auto buffer = [&](const Chunks& chunks) { write_chunks(json, chunks); };
  json.object([&] {
    json.member("name", op.kind->name);
    switch (op.kind->role) {
      case Role::barrier:
        return json.members({{"barrier_id", op.barrier}, {"num_threadblocks", op.barrier_blocks}});
      case Role::signal:
      case Role::wait:
        return json.members({{"channel_type", "memory"}, {"channel_ids", op.ids}});
      case Role::release:
      case Role::acquire:
        return json.member("semaphore_ids", op.ids);
      case Role::combine:
      case Role::pairwise:
        return json.members({{"channel_type", op.destinations.front().reach == Reach::group ? "switch" : "memory"},
                             {"src_buff", json.each(op.sources, buffer)},
                             {"dst_buff", json.each(op.destinations, buffer)}});
      case Role::pipeline:
        return json.members(
            {{"iter_context", JsonObject{{"unit_size", op.unit_bytes}, {"num_chunks", op.pipeline_chunks}}},
             {"ops", json.rows(op.body, [&](const Op& inner) { write_op(json, inner); })}});
      case Role::sync_threads:
        return;
    }
  });
}

void write_block(JsonWriter& json, const Block& block, std::size_t id) {
  json.object(
      {{"id", id},
       {"channels", JsonObjects{{{"channel_type", "memory"}, {"channel_ids", block.channels}},
                                {{"channel_type", "switch"}, {"channel_ids", block.groups}}}},
       {"remote_buffer_refs", JsonObjects{{{"access_channel_type", "memory"}, {"remote_buffer_ids", block.remotes}}}},
       {"ops", json.rows(block.ops, [&](const Op& op) { write_op(json, op); })}});
}

void write_channels(JsonWriter& json, const Gpu& gpu) {
  json.element(JsonObject{{"channel_type", "memory"}, {"connected_to", gpu.channels}});
  for (const Group& group : gpu.groups) {
    json.element(JsonObject{{"channel_type", "switch"},
                            {"buffer_type", type_letter(group.buffer)},
                            {"rank_groups", JsonObjects{{{"size", gpu.input_chunks}, {"ranks", group.ranks}}}}});
  }
}

void write_gpu(JsonWriter& json, const Gpu& gpu, std::size_t id) {
  const auto remote = [&](const RemoteBuffer& buffer) {
    json.object(
        {{"rank", buffer.rank}, {"type", type_letter(buffer.buffer)}, {"access_channel_types", std::vector{"memory"}}});
  };
  const auto semaphore = [&](std::uint32_t value) { json.object({{"init_value", value}}); };
  const auto block = [&](const Block& one) { write_block(json, one, &one - gpu.blocks.data()); };
  json.object({{"id", id},
               {"input_chunks", gpu.input_chunks},
               {"output_chunks", gpu.output_chunks},
               {"scratch_chunks", gpu.scratch_chunks},
               {"channels", [&] { json.array([&] { write_channels(json, gpu); }); }},
               {"remote_buffers", json.each(gpu.remotes, remote)},
               {"semaphores", json.each(gpu.semaphores, semaphore)},
               {"threadblocks", json.rows(gpu.blocks, block)}});
}

}  // namespace

std::string write_program(const Program& program) {
  const auto body = [&](JsonWriter& json) {
    const auto gpu = [&](const Gpu& one) { write_gpu(json, one, &one - program.gpus.data()); };
    json.object({{"name", program.name},
                 {"collective", program.collective},
                 {"protocol", "Simple"},
                 {"inplace", program.in_place},
                 {"reuse_resources", false},
                 {"use_double_scratch_buffer", false},
                 {"buffer_alignment", program.alignment},
                 {"num_threads_per_block", program.threads},
                 {"min_message_size", program.least_size},
                 {"max_message_size", program.most_size},
                 {"gpus", json.rows(program.gpus, gpu)}});
  };
  return json_text(body) + '\n';
}

}  // namespace topoplan::write::msccl
