#include <functional>
#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "support/run.hpp"
#include "support/samples.hpp"
#include "topoplan/io.hpp"
#include "topoplan/mscclpp.hpp"

namespace topoplan::test {
namespace {

using namespace topoplan::literals;
using nlohmann::json;

const Topology& nvls_box() {
  static const Topology box = load("dgx-h100");
  return box;
}

std::string fault_in(const json& plan) { return verify_mscclpp(nvls_box(), plan.dump()).fault; }

json our_plan(const std::string& algorithm, Collective collective = Collective::allreduce, bool in_place = false) {
  std::vector<NodeIndex> ranks = nvls_box().default_ranks();
  ranks.resize(3);
  return json::parse(export_mscclpp(nvls_box(), {collective, 48_KiB, ranks, algorithm, in_place}).json);
}

json& block_of(json& plan, std::size_t gpu = 0, std::size_t block = 0) {
  return plan["gpus"][gpu]["threadblocks"][block];
}

/// Of the first gpu, those in pipelines included.
std::vector<json*> ops_in(json& plan) {
  std::vector<json*> ops;
  for (json& block : plan["gpus"][0]["threadblocks"]) {
    for (json& op : block["ops"]) {
      ops.push_back(&op);
      for (std::size_t inner = 0; op.contains("ops") && inner < op["ops"].size(); ++inner) {
        ops.push_back(&op["ops"][inner]);
      }
    }
  }
  return ops;
}

/// Changes each operation in turn, and returns how many `change` had a change for.
int expect_each_rejected(json plan, const std::function<void(json&)>& change) {
  int changed = 0;
  for (json* op : ops_in(plan)) {
    if (op->contains("ops")) {
      continue;
    }
    const json before = *op;
    change(*op);
    if (*op != before) {
      ++changed;
      EXPECT_NE(fault_in(plan), "") << before << " became " << *op;
    }
    *op = before;
  }
  return changed;
}

void drop_unless_nop(json& op) {
  // A barrier of one block is a nop already.
  if (op.value("num_threadblocks", 0) != 1) {
    op = {{"name", "nop"}};
  }
}

void shift_destination(json& op) {
  if (op.contains("dst_buff")) {
    op["dst_buff"].back()["index"] = op["dst_buff"].back()["index"].get<int>() + 1;
  }
}

/// Turns the matching operations of every gpu into something that orders nothing.
void disable(json& plan, const std::function<bool(const json& op, std::size_t place)>& matches) {
  for (json& gpu : plan["gpus"]) {
    for (json& block : gpu["threadblocks"]) {
      for (std::size_t place = 0; place < block["ops"].size(); ++place) {
        if (matches(block["ops"][place], place)) {
          block["ops"][place] = {{"name", "signal"}, {"channel_type", "memory"}, {"channel_ids", json::array()}};
        }
      }
    }
  }
}

TEST(MscclppVerify, OurPlansNeedEveryOperationAndIndex) {
  for (const json& plan : {our_plan("ring"), our_plan("direct", Collective::allreduce, true),
                           our_plan("ring", Collective::reducescatter)}) {
    EXPECT_EQ(fault_in(plan), "");
    EXPECT_GT(expect_each_rejected(plan, drop_unless_nop), 4);
    EXPECT_GT(expect_each_rejected(plan, shift_destination), 0);
  }
}

TEST(MscclppVerify, ASignalThatOvertakesItsBlocksDataIsARace) {
  const auto drop_nop = [](json& op) {
    if (op["name"] == "nop") {
      op = {{"name", "sem_release"}, {"semaphore_ids", json::array()}};
    }
  };
  EXPECT_GT(expect_each_rejected(our_plan("ring"), drop_nop), 1);
}

TEST(MscclppVerify, BalancedButMissingMeetingsAreRacesWithTheCaller) {
  for (const bool opening : {true, false}) {
    json plan = our_plan("direct", Collective::reducescatter);
    disable(plan,
            [&](const json& op, std::size_t place) { return op.contains("channel_ids") && (place < 2) == opening; });
    EXPECT_TRUE(mentions(fault_in(plan), "data race"));
    EXPECT_TRUE(mentions(fault_in(plan), "the caller"));
  }
}

TEST(MscclppVerify, WaitingBeforeSignallingIsADeadlock) {
  json plan = our_plan("direct");
  for (json& gpu : plan["gpus"]) {
    std::swap(gpu["threadblocks"][0]["ops"][0], gpu["threadblocks"][0]["ops"][1]);
  }
  EXPECT_TRUE(mentions(fault_in(plan), "deadlock: in call 1, gpu 0, block 0, operation 0 (wait)"));
}

TEST(MscclppVerify, ATermTwiceOrAChannelSharedByBlocksIsRejected) {
  json twice = our_plan("direct");
  for (json* op : ops_in(twice)) {
    if (op->contains("src_buff")) {
      (*op)["src_buff"].push_back((*op)["src_buff"].back());
    }
  }
  EXPECT_TRUE(mentions(fault_in(twice), "wrong result"));

  json shared = our_plan("direct");
  json rival = block_of(shared);
  rival["id"] = shared["gpus"][0]["threadblocks"].size();
  rival["ops"] = json::array({rival["ops"][0]});
  shared["gpus"][0]["threadblocks"].push_back(rival);
  EXPECT_TRUE(mentions(fault_in(shared), "no fixed order"));
}

TEST(MscclppVerify, LimitsHoldToTheLastPlace) {
  const json plan = our_plan("direct");
  const auto filled = [&](const char* path, const json& filler, std::size_t count) {
    json changed = plan;
    json& list = changed[json::json_pointer(path)];
    list.insert(list.end(), count - list.size(), filler);
    return fault_in(changed);
  };
  for (const auto& [path, filler, limit] : std::vector<std::tuple<const char*, json, std::size_t>>{
           {"/gpus/0/threadblocks/0/ops", {{"name", "nop"}}, 64},
           {"/gpus/0/threadblocks/0/channels/0/channel_ids", 0, 16},
           {"/gpus/0/threadblocks/0/remote_buffer_refs/0/remote_buffer_ids", 0, 16}}) {
    EXPECT_EQ(filled(path, filler, limit), "") << path;
    EXPECT_TRUE(mentions(filled(path, filler, limit + 1), "limit is " + std::to_string(limit))) << path;
  }
  EXPECT_TRUE(mentions(filled("/gpus/0/threadblocks/0/ops/0/channel_ids", 0, 9), "limit is 8"));

  json crowded = plan;
  for (json& blocks = crowded["gpus"][0]["threadblocks"]; blocks.size() <= 132;) {
    blocks.push_back({{"id", blocks.size()}, {"channels", json::array()}, {"ops", json::array()}});
  }
  EXPECT_TRUE(mentions(fault_in(crowded), "no more than 132"));
  json semaphores = plan;
  block_of(semaphores)["ops"].push_back({{"name", "sem_release"}, {"semaphore_ids", std::vector<int>(17)}});
  EXPECT_TRUE(mentions(fault_in(semaphores), "17 semaphores"));
  json barrier = plan;
  block_of(barrier)["ops"][2]["barrier_id"] = 16;
  EXPECT_TRUE(mentions(fault_in(barrier), "no barrier 16"));
}

TEST(MscclppVerify, ThePlanMustSuitTheMachine) {
  const std::string plan = our_plan("in-switch").dump();
  EXPECT_TRUE(mentions(verify_mscclpp(load("dgx-a100"), plan).fault, "no switch with NVLS"));
  EXPECT_TRUE(mentions(verify_mscclpp(load("ring:2"), plan).fault, "for 3 gpus"));
}

TEST(MscclppVerify, TheCommandTellsAWrongPlanFromOneItCannotRead) {
  json plan = our_plan("direct");
  block_of(plan)["ops"].erase(0);
  const Outcome wrong = run_topoplan({"verify", "dgx-h100", "-"}, plan.dump());
  EXPECT_EQ(wrong.status, 1);
  EXPECT_TRUE(mentions(wrong.out, "not valid: "));
  plan["gpus"][0]["channels"][0]["channel_type"] = "port";
  EXPECT_TRUE(refused(run_topoplan({"verify", "dgx-h100", "-"}, plan.dump()), "port channels"));
  EXPECT_TRUE(refused(run_topoplan({"verify", "dgx-h100", "-"}, R"({"gpus": [)"), "line 1"));
}

class MscclppSamples : public testing::Test {
 protected:
  void SetUp() override { TOPOPLAN_NEEDS_PUBLIC_DATA(); }

  static json sample(const std::string& name) {
    return json::parse(read_file(TOPOPLAN_SHARED_DIR "/data/mscclpp-plans/mscclpp_" + name + ".json"));
  }
};

TEST_F(MscclppSamples, AreAcceptedAndTheirMutationsAreNot) {
  for (const char* name : {"allreduce_packet", "allreduce_pipeline", "reduce", "reduce_nvls"}) {
    SCOPED_TRACE(name);
    json plan = sample(name);
    EXPECT_EQ(fault_in(plan), "");
    if (plan["name"] == "reduce") {
      // Nothing reads what this copy writes.
      block_of(plan)["ops"].erase(0);
      EXPECT_EQ(fault_in(plan), "");
    }
    EXPECT_GT(expect_each_rejected(plan, drop_unless_nop), 3);
    EXPECT_GT(expect_each_rejected(plan, shift_destination), 0);
  }
}

TEST_F(MscclppSamples, APipelineThatRunsTooFarAheadOverwritesItsScratch) {
  json plan = sample("allreduce_pipeline");
  plan["gpus"][0]["semaphores"][2]["init_value"] = 33;
  EXPECT_TRUE(mentions(fault_in(plan), "data race on scratch"));
}

TEST_F(MscclppSamples, PacketsNeedRoomForTheirFlags) {
  json plan = sample("allreduce_packet");
  plan["protocol"] = "Simple";
  EXPECT_TRUE(mentions(fault_in(plan), "past the end of the scratch"));
}

TEST(MscclppVerify, AMulticastMayReturnAPacketToItsOwnSlot) {
  json plan = json::parse(R"({"name": "spread", "collective": "allgather", "protocol": "LL", "inplace": false,
                              "use_double_scratch_buffer": true})");
  const json gpu = json::parse(R"({
    "input_chunks": 1, "output_chunks": 2, "scratch_chunks": 2, "remote_buffers": [],
    "channels": [{"channel_type": "switch", "buffer_type": "s", "rank_groups": [{"size": 2, "ranks": [0, 1]}]}],
    "threadblocks": [{"id": 0, "channels": [{"channel_type": "switch", "channel_ids": [0]}],
      "ops": [{"name": "cpkt", "src_buff": [{"type": "i", "index": 0, "size": 1}], "dst_buff": [{"type": "s", "size": 1}]},
              {"name": "gstorepkt", "src_buff": [{"type": "s", "size": 1}],
               "dst_buff": [{"switch_channel_id": 0, "size": 1}]},
              {"name": "upkt", "src_buff": [{"type": "s", "index": 0, "size": 2}],
               "dst_buff": [{"type": "o", "index": 0, "size": 2}]}]}]})");
  for (const std::size_t rank : {0U, 1U}) {
    plan["gpus"][rank] = gpu;
    plan["gpus"][rank]["id"] = rank;
    json& ops = block_of(plan, rank)["ops"];
    ops[0]["dst_buff"][0]["index"] = ops[1]["src_buff"][0]["index"] = ops[1]["dst_buff"][0]["index"] = rank;
  }
  EXPECT_EQ(fault_in(plan), "");
  block_of(plan, 1)["ops"][1]["dst_buff"][0]["index"] = 0;
  EXPECT_TRUE(mentions(fault_in(plan), "gets packets from both"));
}

TEST(MscclppVerify, PacketsWithNoReplyNeedDoubleScratchBetweenCalls) {
  json plan = json::parse(R"({"name": "swap", "collective": "allreduce", "protocol": "LL", "inplace": false})");
  const json gpu = json::parse(R"({
    "input_chunks": 1, "output_chunks": 1, "scratch_chunks": 1, "channels": [],
    "remote_buffers": [{"type": "s", "access_channel_types": ["memory"]}],
    "threadblocks": [{"id": 0, "channels": [],
      "remote_buffer_refs": [{"access_channel_type": "memory", "remote_buffer_ids": [0]}],
      "ops": [{"name": "ppkt", "channel_type": "memory", "src_buff": [{"type": "i", "index": 0, "size": 1}],
               "dst_buff": [{"buffer_id": 0, "index": 0, "size": 1}]},
              {"name": "repkt", "dst_buff": [{"type": "o", "index": 0, "size": 1}],
               "src_buff": [{"type": "i", "index": 0, "size": 1}, {"type": "s", "index": 0, "size": 1}]}]}]})");
  for (const std::size_t rank : {0U, 1U}) {
    plan["gpus"][rank] = gpu;
    plan["gpus"][rank]["id"] = rank;
    plan["gpus"][rank]["remote_buffers"][0]["rank"] = 1 - rank;
  }
  EXPECT_TRUE(mentions(fault_in(plan), "data race on scratch"));
  plan["use_double_scratch_buffer"] = true;
  EXPECT_EQ(fault_in(plan), "");
}

}  // namespace
}  // namespace topoplan::test
