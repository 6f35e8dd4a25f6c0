// `run` and `measure` with --backend cuda, on made-up machines. Their times are the stand-in's, and mean nothing.
#include <nlohmann/json.hpp>

#include "support/run.hpp"
#include "support/scratch.hpp"
#include "topoplan/damage.hpp"
#include "topoplan/io.hpp"
#include "topoplan/query.hpp"

namespace topoplan::test {
namespace {

using nlohmann::json;

Outcome on_machine(const std::string& machine, std::vector<std::string> words, const std::string& setting = "_=") {
  words.insert(words.begin(), {"env", "FAKE_GPUS=" + machine, setting, TOPOPLAN_ON_FAKE_GPUS});
  words.insert(words.end(), {"--backend", "cuda"});
  return run_program(words);
}

json report_of(const Outcome& outcome) {
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  return json::parse(outcome.out);
}

/// A DGX H100 on which these pairs have no peer access.
std::string without_access(Scratch& scratch, const std::function<bool(int, int)>& denied) {
  Topology box = load("dgx-h100");
  const std::vector<NodeIndex> gpus = box.default_ranks();
  for (int a = 0; a < 8; ++a) {
    for (int b = a + 1; b < 8; ++b) {
      if (denied(a, b)) {
        box.add_link(gpus[a], gpus[b], {.kind = LinkKind::pcie, .status = LinkStatus::unsupported});
      }
    }
  }
  return scratch.write("denied.json", to_json(box));
}

TEST(CudaRun, ChecksEveryCollectiveBesideNccl) {
  for (const char* collective : {"allreduce", "allgather", "reducescatter", "broadcast", "reduce", "alltoall"}) {
    const json report = report_of(on_machine(
        "dgx-h100", {"run", "dgx-h100", collective, "0B,100B,20003B", "--devices", "6,1,3", "--root", "2", "--json"}));
    EXPECT_EQ(report["gpus"], json::parse("[6, 1, 3]"));
    EXPECT_EQ(report["nccl_version"], "2.28.3");
    ASSERT_EQ(report["results"].size(), 3);
    const json& last = report["results"][2];
    EXPECT_EQ(last["wrong"], 0);
    EXPECT_EQ(last["nccl_wrong"], 0);
    EXPECT_GT(last["predicted_seconds"], 0);
    EXPECT_DOUBLE_EQ(last["algbw"].get<double>() * last["seconds"].get<double>(), last["bytes"].get<double>());
  }
  const Outcome table = on_machine("switch:2", {"run", "switch:2", "allreduce", "4KiB"});
  EXPECT_TRUE(mentions(table.out, "predicted  NCCL 2.28.3  speedup\n"));
}

TEST(CudaRun, SharesGpusOnlyIfAskedAndSaysSo) {
  EXPECT_TRUE(refused(on_machine("switch:2", {"run", "dgx1-v100", "allreduce", "4KiB"}), "--oversubscribe"));
  for (const char* type : {"float32", "half", "BF16", "int32"}) {
    const Outcome outcome = on_machine(
        "switch:2", {"run", "dgx1-v100", "allreduce", "9002", "--oversubscribe", "--dtype", type, "--iterations", "1"});
    EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
    EXPECT_TRUE(mentions(outcome.out, "not link times"));
    EXPECT_FALSE(mentions(outcome.out, "NCCL"));
  }
}

TEST(CudaRun, CountsBytesReadAndWrittenOnOneGpu) {
  const Outcome outcome = on_machine("line:1", {"run", "line:2", "reduce", "256KiB", "--oversubscribe", "--json"});
  EXPECT_TRUE(mentions(outcome.err, "not link times"));
  const json row = report_of(outcome)["results"][0];
  EXPECT_EQ(row["graph_nodes"], 1);
  EXPECT_NEAR(row["memory_bandwidth"].get<double>() / row["algbw"].get<double>(), 3, 1e-9);
  EXPECT_NEAR(row["memory_bandwidth"].get<double>() / row["copy_bandwidth"].get<double>(), 1, 0.02);
}

TEST(CudaRun, ExitsWithOneOnAWrongResult) {
  const Outcome outcome =
      on_machine("switch:4", {"run", "switch:4", "allreduce", "4KiB", "--json"}, "FAKE_GPUS_LOSE_WORK=1");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(mentions(outcome.err, "at 4 KiB, the result has"));
  EXPECT_GT(json::parse(outcome.out)["results"][0]["wrong"], 0);
}

TEST(CudaRun, RunsAFileOrPlansAgainWithoutTheSwitch) {
  Scratch scratch;
  const auto run_saved = [&](const char* algorithm, const char* size) {
    const std::string file = scratch.path("steps.json");
    EXPECT_EQ(
        run_topoplan({"plan", "dgx-h100", "allreduce", "8KiB", "--algorithm", algorithm, "--schedule", file}).status,
        0);
    return on_machine("dgx-h100", {"run", "dgx-h100", "allreduce", size, "--schedule", file, "--json"});
  };
  EXPECT_EQ(report_of(run_saved("ring", "8KiB"))["results"][0]["algorithm"], "file");
  EXPECT_TRUE(refused(run_saved("ring", "4KiB"), "allreduce of 8192 bytes"));
  const Outcome replanned = run_saved("in-switch", "8KiB");
  EXPECT_TRUE(mentions(replanned.err, "planning again"));
  EXPECT_NE(report_of(replanned)["results"][0]["algorithm"], "file");

  json cut = json::parse(scratch.read("steps.json"));
  cut["steps"].erase(0);
  const std::string file = scratch.write("cut.json", cut.dump());
  EXPECT_TRUE(
      refused(on_machine("dgx-h100", {"run", "dgx-h100", "allreduce", "8KiB", "--schedule", file}), "is wrong"));
}

TEST(CudaCommands, NameWhatTheMachineLacks) {
  for (const auto& words : {std::vector<std::string>{"run", "ring:4", "allreduce", "1KiB"}, {"measure"}}) {
    EXPECT_TRUE(refused(on_machine("no-driver", words), "no NVIDIA driver"));
    EXPECT_TRUE(refused(on_machine("old-driver", words), "too old: it supports CUDA 11.2"));
    EXPECT_TRUE(refused(on_machine("no-gpu", words, "CUDA_VISIBLE_DEVICES=9"), "no GPU; CUDA_VISIBLE_DEVICES is '9'"));
  }
  EXPECT_TRUE(refused(on_machine("dgx-h100", {"run", "dgx-h100", "allreduce", "1KiB..64GiB"}), "too little memory"));
  Scratch scratch;
  const std::string none = without_access(scratch, [](int, int) { return true; });
  EXPECT_TRUE(refused(on_machine(none, {"run", "dgx-h100", "allreduce", "1KiB"}), "no peer access"));
  EXPECT_TRUE(refused(on_machine(none, {"measure", "--topology", "dgx-h100"}), "peer access"));
  EXPECT_TRUE(refused(on_machine("switch:2", {"measure", "--topology", "dgx-h100"}), "where CUDA finds 2"));
}

TEST(CudaCommands, RefuseBadOptions) {
  EXPECT_TRUE(refused(on_machine("ring:4", {"run", "ring:4", "allreduce", "1KiB", "--dtype", "float64"}), "float64"));
  EXPECT_TRUE(refused(on_machine("ring:4", {"run", "ring:2000", "allreduce", "1KiB", "--oversubscribe"}), "1024"));
  EXPECT_TRUE(refused(on_machine("ring:4", {"measure", "-o", "/no/such/folder/box.json"}), "No such file"));
  const auto without_mpi = [](const char* option) {
    return run_program({TOPOPLAN_ON_FAKE_GPUS, "run", "ring:4", "allreduce", "1KiB", option});
  };
  EXPECT_TRUE(refused(without_mpi("--oversubscribe"), "needs --backend cuda"));
  EXPECT_TRUE(refused(without_mpi("--backend=rocm"), "neither mpi nor cuda"));
}

TEST(CudaMeasure, WritesWhatDoctorNeedsToFindASlowLink) {
  Scratch scratch;
  const std::string file = scratch.path("measured.json");
  const std::vector<std::string> words{"measure", "--topology", "dgx-h100", "--window", "1ms", "-o", file};
  const Outcome sound = on_machine("dgx-h100", words);
  ASSERT_EQ(sound.status, 0) << sound.err;
  EXPECT_TRUE(mentions(sound.out, "gpu1          360.0      -  360.0"));
  EXPECT_EQ(link_between(load(file), "gpu0", "nvs0").value().bandwidth_origin, Origin::measured);
  EXPECT_EQ(run_topoplan({"doctor", file}).status, 0);

  const Topology nominal = load("dgx-h100");
  const std::string uplink = nominal.nodes()[connection(nominal, "gpu5", "cpu1").value().route[1]].id;
  for (const std::string& link : {std::string("gpu5:nvs0"), "gpu5:" + uplink}) {
    const std::string slow = scratch.write("slow.json", to_json(damaged(nominal, {.slowed = {link + "=40%"}})));
    ASSERT_EQ(on_machine(slow, words).status, 0);
    const Outcome findings = run_topoplan({"doctor", file});
    EXPECT_EQ(findings.status, 1) << link;
    EXPECT_TRUE(mentions(findings.out, "was measured at"));
  }
}

TEST(CudaMeasure, BlamesNoLinkForCopiesThroughTheHost) {
  Scratch scratch;
  const std::string machine = without_access(scratch, [](int a, int b) { return a == 2 && b == 7; });
  const Outcome outcome = on_machine(machine, {"measure", "--topology", "dgx-h100", "--window", "1ms"});
  EXPECT_TRUE(mentions(outcome.err, "set no link's rate: gpu2-gpu7"));
  EXPECT_GT(connection(parse_topology(outcome.out), "gpu2", "gpu7").value().bandwidth, 350_GBps);
}

}  // namespace
}  // namespace topoplan::test
