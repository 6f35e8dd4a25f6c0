// Loads the plugin as NCCL does. The interface is declared anew here, so that a slip in the plugin's own would show.
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <utility>

#include "advise/tune/made_up_runs.hpp"
#include "base/words.hpp"
#include "support/run.hpp"
#include "support/scratch.hpp"
#include "topoplan/cluster.hpp"
#include "topoplan/io.hpp"
#include "topoplan/predict.hpp"

namespace topoplan::test {
namespace {

using NcclLogger = void (*)(int, unsigned long, const char*, int, const char*, ...);
using InitBefore5 = int (*)(std::size_t, std::size_t, NcclLogger, void**);
using Init5 = int (*)(void**, std::uint64_t, std::size_t, std::size_t, NcclLogger, void*, void*);
using Info2 = int (*)(void*, int, std::size_t, int, int, int, int*, int*, int*);
using Info3 = int (*)(void*, int, std::size_t, int, float**, int, int, int*);
using InfoFrom4 = int (*)(void*, int, std::size_t, int, float**, int, int, int, int*);

struct PluginSymbol {
  const char* name;
  void* init;
  void* info;
  int (*destroy)(void*);
  int (*chunk_size)(void*, int, std::size_t, int, int, int, std::size_t*);  // From v6.
};

constexpr int nccl_allgather = 2;
constexpr int nccl_allreduce = 4;
constexpr int tree_ll = 0;
constexpr int tree_simple = 2;
constexpr int ring_ll = 3;
constexpr int ring_simple = 5;
constexpr int pat_simple = 20;
using CostTable = std::array<float, 21>;

CostTable costs_of(std::initializer_list<std::pair<int, int>> cells) {
  CostTable costs{};
  costs.fill(-1);
  for (const auto& [cell, cost] : cells) {
    costs.at(cell) = static_cast<float>(cost);
  }
  return costs;
}

std::string logged;

void log_line(int level, unsigned long /*flags*/, const char* /*file*/, int /*line*/, const char* format, ...) {
  std::array<char, 1024> text{};
  va_list values;
  va_start(values, format);
  std::vsnprintf(text.data(), text.size(), format, values);
  va_end(values);
  logged += (level == 2 ? "WARN " : "INFO ") + std::string(text.data());
}

class TunedCommunicator {
 public:
  TunedCommunicator(int version, std::size_t ranks, std::size_t nodes, int status = 0)
      : version_(version), library_(dlopen(TOPOPLAN_TUNER, RTLD_NOW | RTLD_LOCAL)) {
    plugin_ = static_cast<PluginSymbol*>(dlsym(library_, ("ncclTunerPlugin_v" + std::to_string(version)).c_str()));
    if (plugin_ == nullptr) {
      throw std::runtime_error(dlerror());
    }
    EXPECT_STREQ(plugin_->name, "topoplan");
    logged.clear();
    EXPECT_EQ(version >= 5 ? reinterpret_cast<Init5>(plugin_->init)(&context_, 77, ranks, nodes, log_line, nullptr,
                                                                    constants_.data())
                           : reinterpret_cast<InitBefore5>(plugin_->init)(ranks, nodes, log_line, &context_),
              status);
  }
  TunedCommunicator(const TunedCommunicator&) = delete;
  TunedCommunicator& operator=(const TunedCommunicator&) = delete;
  ~TunedCommunicator() {
    EXPECT_EQ(plugin_->destroy(context_), 0);
    dlclose(library_);
  }

  /// The cell that the plugin forced, or -1. It must change nothing else.
  int forced(int collective, std::size_t bytes, const CostTable& costs, int operations = 1, int algorithms = 7) {
    CostTable after = costs;
    auto* flat = reinterpret_cast<float**>(after.data());
    channels = 0;
    EXPECT_EQ(version_ == 3 ? reinterpret_cast<Info3>(plugin_->info)(context_, collective, bytes, operations, flat,
                                                                     algorithms, 3, &channels)
                            : reinterpret_cast<InfoFrom4>(plugin_->info)(context_, collective, bytes, operations, flat,
                                                                         algorithms, 3, 1, &channels),
              0);
    EXPECT_EQ(channels != 0, after[tree_simple] == 0) << "only the stand-in sets them";
    const auto cell = static_cast<int>(std::mismatch(costs.begin(), costs.end(), after.begin()).first - costs.begin());
    if (cell == std::ssize(costs)) {
      return -1;
    }
    EXPECT_EQ(std::exchange(after.at(cell), costs.at(cell)), 0.0F);
    EXPECT_EQ(after, costs);
    return cell;
  }

  /// The cell that interface v2 names, or a negative number.
  int named(std::size_t bytes) {
    int algorithm = -1;
    int protocol = -1;
    EXPECT_EQ(reinterpret_cast<Info2>(plugin_->info)(context_, nccl_allreduce, bytes, 0, 0, 1, &algorithm, &protocol,
                                                     &channels),
              0);
    return algorithm * 3 + protocol;
  }

  std::size_t chunk_size(std::size_t chunk) {
    EXPECT_EQ(plugin_->chunk_size(context_, nccl_allreduce, 4096, 0, 2, 4, &chunk), 0);
    return chunk;
  }

  int channels = 0;

 private:
  std::array<double, 144> constants_{};
  int version_;
  void* library_;
  PluginSymbol* plugin_ = nullptr;
  void* context_ = nullptr;
};

constexpr std::string_view own_table = R"(topoplan-nccl-tuner 1
16 2 allreduce 1024 2047 ring/simple tree/ll ring/ll
8 1 allreduce 1024 2047 ring/simple tree/ll
16 2 allgather 0 99 pat/simple ring/ll
end
)";

class Tuner : public testing::TestWithParam<int> {
 protected:
  void SetUp() override { use(own_table); }
  void TearDown() override {
    unsetenv("TOPOPLAN_TUNER_FILE");
    unsetenv("NCCL_NET_PLUGIN");
  }

  void use(std::string_view table) { setenv("TOPOPLAN_TUNER_FILE", folder_.write("table", table).c_str(), 1); }
  /// What the first row of own_table decides.
  static int forced_for(std::size_t ranks = 16, std::size_t nodes = 2) {
    return TunedCommunicator(GetParam(), ranks, nodes).forced(nccl_allreduce, 1024, tree_leads);
  }

  static inline const CostTable tree_leads = costs_of({{tree_ll, 10}, {tree_simple, 15}, {ring_simple, 20}});

 private:
  Scratch folder_;
};

INSTANTIATE_TEST_SUITE_P(Interfaces, Tuner, testing::Values(3, 4, 5, 6));

TEST_P(Tuner, AppliesARowOnlyToItsSizesCollectiveAndCommunicator) {
  TunedCommunicator communicator(GetParam(), 16, 2);
  EXPECT_EQ(forced_for(16, 4), -1);
  EXPECT_EQ(forced_for(4, 2), -1);
  EXPECT_EQ(communicator.forced(nccl_allreduce, 1023, tree_leads), -1);
  EXPECT_EQ(communicator.forced(nccl_allreduce, 1024, tree_leads), ring_simple);
  EXPECT_EQ(communicator.forced(nccl_allreduce, 2047, tree_leads), ring_simple);
  EXPECT_EQ(communicator.forced(nccl_allreduce, 2048, tree_leads), -1);
  EXPECT_EQ(communicator.forced(nccl_allreduce, 1024, tree_leads, 2), -1);
  for (const int other : {-1, 0, 1, 2, 3, 5, 8}) {
    EXPECT_EQ(communicator.forced(other, 1024, tree_leads), -1) << other;
  }
}

TEST_P(Tuner, LeavesAChoiceThatTheRowDoesNotBeat) {
  TunedCommunicator communicator(GetParam(), 16, 2);
  EXPECT_EQ(communicator.forced(nccl_allreduce, 1024, costs_of({{tree_ll, 15}, {tree_simple, 10}, {ring_simple, 20}})),
            -1);
}

TEST_P(Tuner, NeverPicksAnUnavailableCell) {
  TunedCommunicator communicator(GetParam(), 16, 2);
  EXPECT_EQ(communicator.forced(nccl_allreduce, 1024, costs_of({{tree_ll, 10}})), -1);
  EXPECT_EQ(communicator.forced(nccl_allreduce, 1024, costs_of({{tree_ll, 10}, {ring_simple, -1024}})), -1);
  EXPECT_EQ(communicator.forced(nccl_allreduce, 1024, costs_of({})), -1);
  const CostTable with_pat = costs_of({{ring_ll, 10}, {pat_simple, 20}});
  EXPECT_EQ(communicator.forced(nccl_allgather, 8, with_pat), pat_simple);
  EXPECT_EQ(communicator.forced(nccl_allgather, 8, with_pat, 1, 6), -1) << "NCCL 2.22 has no PAT";
}

TEST_P(Tuner, KeepsThePenaltyOnRingForFp8) {
  const CostTable penalised = costs_of({{tree_ll, 100}, {ring_simple, 5 * 1024}});
  TunedCommunicator communicator(GetParam(), 16, 2);
  EXPECT_EQ(communicator.forced(nccl_allreduce, 1024, penalised), -1);
  EXPECT_EQ(communicator.forced(nccl_allreduce, 1024, costs_of({{ring_ll, 4096}, {ring_simple, 5120}})), ring_simple);
  EXPECT_EQ(TunedCommunicator(GetParam(), 8, 1).forced(nccl_allreduce, 1024, penalised), ring_simple);
}

TEST_P(Tuner, ReadsEditedAndJoinedTables) {
  use("\xEF\xBB\xBF# mine\r\ntopoplan-nccl-tuner 1\r\nend\r\n\r\nTopoplan-NCCL-Tuner\t1\r\n"
      "16,2,AllReduce,1024,2047,Ring/Simple,Tree/LL # measured\r\nEND");
  EXPECT_EQ(forced_for(), ring_simple);
  use("# mine\rtopoplan-nccl-tuner 1\r16 2 allreduce 1024 2047 ring/simple tree/ll\rend\r");
  EXPECT_EQ(forced_for(), ring_simple);
}

TEST_P(Tuner, IgnoresADamagedOrMissingFileAndSaysWhy) {
  const auto ignored = [](std::string_view cause) {
    EXPECT_EQ(forced_for(), -1) << cause;
    EXPECT_TRUE(logged.starts_with("WARN")) << logged;
    return mentions(logged, cause);
  };
  const std::string start(own_table.substr(0, own_table.rfind("end")));
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "empty"},
      {start, "cut short"},
      {"allreduce,0,1024,ring,simple,-1,-1,-1\n", "line 1: a table starts with"},
      {"topoplan-nccl-tuner 2\nend\n", "line 1: '2' is not a version"},
      {start + "16 2 allreduce 0 9 ring/simple\nend\n", "line 5: a row needs"},
      {start + "16 2 allreduce 9 0 ring/simple tree/ll\nend\n", "larger"},
      {start + "16 2 allreduce 0 1K ring/simple tree/ll\nend\n", "'1k' is not a whole number"},
      {start + "16 2 allreduce 0 9 ring/%s\x1b tree/ll\nend\n", "'%s?' is not a protocol"},
      {std::string(own_table) + std::string(std::size_t{4} << 20U, ' '), "4 MiB"},
  };
  for (const auto& [text, cause] : cases) {
    use(text);
    EXPECT_TRUE(ignored(cause));
  }
  const Scratch folder;
  setenv("TOPOPLAN_TUNER_FILE", folder.path("absent").c_str(), 1);
  EXPECT_TRUE(ignored("No such file"));
  setenv("TOPOPLAN_TUNER_FILE", folder.path("").c_str(), 1);
  EXPECT_TRUE(ignored("directory"));
  unsetenv("TOPOPLAN_TUNER_FILE");
  EXPECT_TRUE(ignored("not set"));
}

using Loaded = std::unique_ptr<void, int (*)(void*)>;

/// As NCCL has by the time that it loads a tuner. From then on, the bare name finds the library.
Loaded load_stand_in(const std::string& name) {
  return {dlopen((TOPOPLAN_STAND_INS + name).c_str(), RTLD_NOW), dlclose};
}

int contexts_in(const Loaded& library) {
  return reinterpret_cast<int (*)()>(dlsym(library.get(), "stand_in_contexts"))();
}

TEST_P(Tuner, LetsTheNetworkPluginsTunerChooseFirst) {
  const Loaded network = load_stand_in("libnccl-net.so");
  {
    TunedCommunicator communicator(GetParam(), 16, 2);
    EXPECT_TRUE(mentions(logged, "stand-in chooses first"));
    EXPECT_EQ(contexts_in(network), 1);
    EXPECT_EQ(communicator.forced(nccl_allreduce, 2000, tree_leads), tree_simple);
    EXPECT_EQ(communicator.channels, GetParam()) << "by the newest interface that NCCL knows";
    EXPECT_EQ(communicator.forced(nccl_allreduce, 4096, tree_leads, 2), tree_simple);
    EXPECT_EQ(communicator.forced(nccl_allreduce, 1999, tree_leads), ring_simple);
  }
  EXPECT_EQ(contexts_in(network), 0);
  unsetenv("TOPOPLAN_TUNER_FILE");
  EXPECT_EQ(TunedCommunicator(GetParam(), 16, 2).forced(nccl_allreduce, 2000, tree_leads), tree_simple);
  const TunedCommunicator refused(GetParam(), 16, 13, 3);
}

TEST_P(Tuner, FindsTheOtherTunerWhereNcclWould) {
  const auto interface_with = [](const char* setting) {
    setenv("NCCL_NET_PLUGIN", setting, 1);
    TunedCommunicator communicator(GetParam(), 16, 2);
    communicator.forced(nccl_allreduce, 2000, tree_leads);
    return communicator.channels;
  };
  EXPECT_EQ(interface_with(TOPOPLAN_STAND_INS "libnccl-net-old.so"), 2);
  EXPECT_EQ(interface_with("absent"), 0);
  EXPECT_EQ(interface_with(TOPOPLAN_TUNER), 0);
  const Loaded old = load_stand_in("libnccl-net-old.so");
  EXPECT_EQ(interface_with("absent,old," TOPOPLAN_STAND_INS "libnccl-net.so"), 2);
  const Loaded network = load_stand_in("libnccl-net.so");
  EXPECT_EQ(interface_with("old,libnccl-net.so"), GetParam());
  EXPECT_EQ(interface_with("None"), 0);
  const Loaded by_default = load_stand_in("libnccl-tuner.so");
  EXPECT_EQ(interface_with("old"), 3);
}

TEST_P(Tuner, LeavesARecalibratedModelAlone) {
  const Loaded network = load_stand_in("libnccl-net.so");
  EXPECT_EQ(forced_for(8, 1), GetParam() >= 5 ? -1 : ring_simple);
}

TEST(TunerLibrary, PassesOnChunkSizesAndTheOldestInterface) {
  EXPECT_EQ(TunedCommunicator(6, 16, 2).chunk_size(100), 100U);
  EXPECT_LT(TunedCommunicator(2, 16, 2).named(2000), 0);
  const Loaded network = load_stand_in("libnccl-net.so");
  EXPECT_EQ(TunedCommunicator(6, 16, 2).chunk_size(100), 600U);
  EXPECT_EQ(TunedCommunicator(2, 16, 2).named(2000), tree_simple);
}

/// Makes each cell in turn NCCL's own choice. Whatever replaces it must be clearly faster. Returns how many were.
int count_replacements(TunedCommunicator& communicator, const Predictor& predictor, int function, Bytes size) {
  constexpr std::array collectives{Collective::broadcast, Collective::reduce, Collective::allgather,
                                   Collective::reducescatter, Collective::allreduce};
  const auto time_of = [&](int cell) {
    return predictor.time(collectives.at(function), size, static_cast<NcclAlgorithm>(cell / 3),
                          static_cast<NcclProtocol>(cell % 3));
  };
  int replaced = 0;
  for (int own = 0; own < 21; ++own) {
    CostTable costs{};
    costs.fill(20);
    costs.at(own) = 10;
    if (const int cell = communicator.forced(function, size.count(), costs); cell >= 0) {
      EXPECT_GT(time_of(own).value().seconds(), 1.2 * time_of(cell).value().seconds()) << size.count();
      ++replaced;
    }
  }
  return replaced;
}

TEST_P(Tuner, AnExportedTableReplacesOnlyWhatIsClearlySlower) {
  struct TunedJob {
    const char* preset;
    int hosts;
    std::size_t ranks;
    std::size_t nccl_nodes;
  };
  for (const TunedJob& job :
       std::vector<TunedJob>{{"dgx-h100", 1, 8, 1}, {"dgx-a100", 4, 32, 4}, {"gb200-nvl72", 4, 16, 1}}) {
    use(run_topoplan({"export", job.preset, "--nodes", std::to_string(job.hosts), "--format", "nccl-tuner"}).out);
    TunedCommunicator communicator(GetParam(), job.ranks, job.nccl_nodes);
    const Predictor predictor(replicate(load(job.preset), job.hosts));
    for (int function = 0; function <= nccl_allreduce; ++function) {
      int replaced = 0;
      for (Bytes size = 5_B; size < 64_GiB; size = size * 3) {
        replaced += count_replacements(communicator, predictor, function, size);
      }
      EXPECT_GT(replaced, 0) << job.preset << ", function " << function;
    }
  }
}

TEST_P(Tuner, AMeasuredTableStepsInOnlyWhereTheRunsShowAGain) {
  constexpr int tree_ll128 = 1;
  constexpr int nvls_simple = 14;
  const CostTable costs = costs_of({{tree_ll128, 30}, {ring_ll, 10}, {ring_simple, 20}, {nvls_simple, 40}});
  use(run_topoplan({"tune", "dgx-h100", "--log", "-", "-o", "-"}, MadeUpMachine{.ratio = two_gains}.all_runs(5)).out);
  TunedCommunicator communicator(GetParam(), 8, 1);
  for (std::size_t bytes = 8; bytes <= std::size_t{1} << 30U; bytes *= 2) {
    const bool is_measured = bytes <= MadeUpMachine::last_size;
    const int best = two_gains("Tree/LL128", bytes) < 1    ? tree_ll128
                     : two_gains("NVLS/Simple", bytes) < 1 ? nvls_simple
                                                           : -1;
    EXPECT_EQ(communicator.forced(nccl_allreduce, bytes, costs), is_measured ? best : -1) << bytes;
    EXPECT_EQ(communicator.forced(nccl_allgather, bytes, costs), -1);
  }
  EXPECT_EQ(communicator.forced(nccl_allreduce, 3'000'000, costs), tree_ll128);

  use(run_topoplan({"tune", "dgx-h100", "--log", "-", "-o", "-"}, MadeUpMachine().all_runs(5)).out);
  const TunedCommunicator untouched(GetParam(), 8, 1);
  EXPECT_TRUE(mentions(logged, "has 0 rows"));
}

TEST(TunerLibrary, ExportsOnlyNcclsSymbols) {
  const Outcome listing = run_program({TOPOPLAN_NM, "-D", "--defined-only", TOPOPLAN_TUNER});
  std::vector<std::string_view> names;
  for (const std::string_view line : words::split(words::trim(listing.out), '\n')) {
    names.push_back(words::split(line, ' ').back());
  }
  EXPECT_EQ(names, (std::vector<std::string_view>{"ncclTunerPlugin_v2", "ncclTunerPlugin_v3", "ncclTunerPlugin_v4",
                                                  "ncclTunerPlugin_v5", "ncclTunerPlugin_v6"}));
}

}  // namespace
}  // namespace topoplan::test
