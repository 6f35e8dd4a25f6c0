#include <fmt/format.h>

#include <algorithm>

#include "base/json_reader.hpp"
#include "write/mscclpp/program.hpp"

namespace topoplan::write::msccl {
namespace {

[[noreturn]] void refuse_at(const JsonValue& value, std::string_view cause) {
  throw Fault(fmt::format("line {}: {}", value.line(), cause));
}

std::uint32_t read_count(const JsonValue& value) {
  return static_cast<std::uint32_t>(value.whole(std::numeric_limits<std::int32_t>::max()));
}

void append_counts(const JsonValue& list, std::vector<std::uint32_t>& counts) {
  for (const JsonValue& element : list.elements()) {
    counts.push_back(read_count(element));
  }
}

const std::vector<JsonValue>& optional_list(const JsonValue& object, std::string_view key) {
  static const std::vector<JsonValue> none;
  const JsonValue* list = object.find(key);
  return list != nullptr ? list->elements() : none;
}

Buffer read_buffer(const JsonValue& value) {
  for (const Buffer buffer : {Buffer::input, Buffer::output, Buffer::scratch}) {
    if (value.string() == name_of(buffer).substr(0, 1)) {
      return buffer;
    }
  }
  value.must_be("i, o or s");
}

std::string_view read_channel_type(const JsonValue& value) {
  const std::string& type = value.string();
  if (type == "port") {
    value.fail("plans with port channels cannot be checked; those with memory and switch channels can");
  }
  if (type != "memory" && type != "switch" && type != "none") {
    value.must_be("memory, port or switch");
  }
  return type;
}

std::vector<Chunks> read_chunks(const JsonValue& op, std::string_view key) {
  std::vector<Chunks> list;
  for (const JsonValue& entry : optional_list(op, key)) {
    Chunks chunks{.index = read_count(entry.at("index")), .count = read_count(entry.at("size"))};
    if (const JsonValue* group = entry.find("switch_channel_id")) {
      chunks.reach = Reach::group;
      chunks.id = read_count(*group);
    } else if (const JsonValue* remote = entry.find("buffer_id")) {
      chunks.reach = Reach::remote;
      chunks.id = read_count(*remote);
    } else {
      chunks.buffer = read_buffer(entry.at("type"));
    }
    list.push_back(chunks);
  }
  return list;
}

/// Without a pipeline's body.
Op read_op(const JsonValue& entry) {
  const JsonValue* type = entry.find("channel_type");
  const bool on_memory = type != nullptr && read_channel_type(*type) == "memory";
  Op op{.kind = &op_kind(entry.at("name").string()),
        .sources = read_chunks(entry, "src_buff"),
        .destinations = read_chunks(entry, "dst_buff")};
  const Role role = op.kind->role;
  const auto remote = [](const Chunks& chunks) { return chunks.reach == Reach::remote; };
  const bool signals = role == Role::signal || role == Role::wait;
  if (!on_memory && (signals || std::any_of(op.sources.begin(), op.sources.end(), remote) ||
                     std::any_of(op.destinations.begin(), op.destinations.end(), remote))) {
    refuse_at(entry, fmt::format("this {} needs the channel_type memory", op.kind->name));
  }
  if (const JsonValue* slice = entry.find("tbg_info")) {
    op.slice = read_count(slice->at("tb_id"));
    op.slices = read_count(slice->at("tbg_size"));
  }
  if (signals || optional_list(entry, "channel_ids").size() > channels_per_operation) {
    append_counts(entry.at("channel_ids"), op.ids);
  } else if (role == Role::release || role == Role::acquire) {
    append_counts(entry.at("semaphore_ids"), op.ids);
  } else if (role == Role::barrier) {
    op.barrier = read_count(entry.at("barrier_id"));
    op.barrier_blocks = read_count(entry.at("num_threadblocks"));
  } else if (role == Role::pipeline) {
    op.unit_bytes = read_count(entry.at("iter_context").at("unit_size"));
    op.pipeline_chunks = read_count(entry.at("iter_context").at("num_chunks"));
  }
  return op;
}

void require_id(const JsonValue& entry, std::size_t place) {
  if (entry.at("id").whole() != place) {
    refuse_at(entry, fmt::format("the id is {}, but must be its place in the list, {}", entry.at("id").whole(), place));
  }
}

Block read_block(const JsonValue& entry) {
  Block block;
  for (const JsonValue& channel : entry.at("channels").elements()) {
    if (const std::string_view type = read_channel_type(channel.at("channel_type")); type != "none") {
      append_counts(channel.at("channel_ids"), type == "switch" ? block.groups : block.channels);
    }
  }
  for (const JsonValue& remotes : optional_list(entry, "remote_buffer_refs")) {
    if (read_channel_type(remotes.at("access_channel_type")) == "memory") {
      append_counts(remotes.at("remote_buffer_ids"), block.remotes);
    }
  }
  for (const JsonValue& op : entry.at("ops").elements()) {
    block.ops.push_back(read_op(op));
    if (block.ops.back().kind->role == Role::pipeline) {
      for (const JsonValue& inner : op.at("ops").elements()) {
        block.ops.back().body.push_back(read_op(inner));
      }
    }
  }
  return block;
}

/// Returns whether it has the spelling of releases before v0.10.
bool read_channel(const JsonValue& channel, Gpu& gpu) {
  const std::string_view type = read_channel_type(channel.at("channel_type"));
  if (type == "memory") {
    append_counts(channel.at("connected_to"), gpu.channels);
  }
  if (type != "switch") {
    return false;
  }
  const bool older = channel.find("buffer_type") == nullptr && channel.find("buff") != nullptr;
  for (const JsonValue& group : channel.at("rank_groups").elements()) {
    gpu.groups.push_back({read_buffer(channel.at(older ? "buff" : "buffer_type")), {}});
    append_counts(group.at("ranks"), gpu.groups.back().ranks);
  }
  return older;
}

Gpu read_gpu(const JsonValue& entry, bool& older) {
  Gpu gpu;
  gpu.input_chunks = read_count(entry.at("input_chunks"));
  gpu.output_chunks = read_count(entry.at("output_chunks"));
  gpu.scratch_chunks = read_count(entry.at("scratch_chunks"));
  for (const JsonValue& channel : entry.at("channels").elements()) {
    older = read_channel(channel, gpu) || older;
  }
  for (const JsonValue& remote : entry.at("remote_buffers").elements()) {
    const std::vector<JsonValue>& types = remote.at("access_channel_types").elements();
    if (std::count_if(types.begin(), types.end(),
                      [](const JsonValue& type) { return read_channel_type(type) == "memory"; }) == 0) {
      refuse_at(remote, "this remote buffer is not open to memory channels");
    }
    gpu.remotes.push_back({read_count(remote.at("rank")), read_buffer(remote.at("type"))});
  }
  for (const JsonValue& semaphore : optional_list(entry, "semaphores")) {
    gpu.semaphores.push_back(read_count(semaphore.at("init_value")));
  }
  for (const JsonValue& block : entry.at("threadblocks").elements()) {
    require_id(block, gpu.blocks.size());
    gpu.blocks.push_back(read_block(block));
  }
  return gpu;
}

Collective read_collective(const JsonValue& value) {
  for (const Collective collective :
       {Collective::allreduce, Collective::allgather, Collective::reducescatter, Collective::alltoall}) {
    if (value.string() == to_string(collective)) {
      return collective;
    }
  }
  value.must_be("allreduce, allgather, reducescatter or alltoall for the plan to be checked");
}

}  // namespace

Program read_program(std::string_view text, std::vector<std::string>& warnings) {
  const JsonValue root = parse_json(text);
  const auto flag = [&](std::string_view key) { return root.find(key) != nullptr && root.at(key).boolean(); };
  const auto number = [&](std::string_view key, std::uint64_t usual) {
    return root.find(key) != nullptr ? root.at(key).whole() : usual;
  };
  Program program;
  program.name = root.at("name").string();
  program.collective = read_collective(root.at("collective"));
  program.packets = root.at("protocol").string() == "LL";
  program.in_place = root.at("inplace").boolean();
  program.reuses_scratch = flag("reuse_resources");
  program.double_scratch = flag("use_double_scratch_buffer");
  program.alignment = number("buffer_alignment", program.alignment);
  program.threads = number("num_threads_per_block", program.threads);
  program.least_size = number("min_message_size", program.least_size);
  if (program.least_size > most_least_size) {
    refuse_at(root.at("min_message_size"), "the runtime misreads a min_message_size of 2 GiB or more");
  }
  program.most_size = number("max_message_size", program.most_size);

  const std::vector<JsonValue>& gpus = root.at("gpus").elements();
  if (gpus.empty() || gpus.size() > most_gpus) {
    root.at("gpus").fail(fmt::format("a plan can be checked for 1 to {} gpus, not {}", most_gpus, gpus.size()));
  }
  bool older = false;
  for (const JsonValue& entry : gpus) {
    require_id(entry, program.gpus.size());
    Gpu& gpu = program.gpus.emplace_back(read_gpu(entry, older));
    if (gpu.output_chunks == 0 && program.in_place && program.collective == Collective::allreduce) {
      gpu.output_chunks = gpu.input_chunks;
      older = true;
    }
  }
  if (older) {
    warnings.emplace_back(
        "the plan is in an older spelling; v0.10 loads it only with \"buffer_type\" in place of a switch channel's "
        "\"buff\", and with \"output_chunks\" above 0");
  }
  return program;
}

}  // namespace topoplan::write::msccl
