// Logs of nccl-tests from a made-up machine, whose true times are known.
#pragma once

#include <fmt/format.h>

#include <cmath>
#include <functional>
#include <map>
#include <random>
#include <string>
#include <vector>

namespace topoplan::test {

struct MadeUpRow {
  std::uint64_t bytes;
  double microseconds;
  double in_place;
};

/// An allreduce. `lines` come after the list of ranks, where NCCL's do.
inline std::string allreduce_log(const std::vector<MadeUpRow>& rows, std::string_view lines, int ranks = 8) {
  std::string text =
      "# nccl-tests version 2.18.3 nccl-headers=22902 nccl-library=22902\n"
      "# Collective test starting: all_reduce_perf\n"
      "# nThread 1 nGpus 1 minBytes 8 maxBytes 8 step: 2(factor) warmup iters: 5 iters: 20 agg iters: 1 graph: 0\n";
  for (int rank = 0; rank < ranks; ++rank) {
    text += fmt::format("#  Rank {0} Group 0 Pid 7{0} on box{1} device {2} [0x1{2}] NVIDIA H100\n", rank, rank / 8,
                        rank % 8);
  }
  text.append(lines).append(
      "#  size  count  type  redop  root  time  algbw  busbw #wrong  time  algbw  busbw #wrong\n");
  for (const MadeUpRow& row : rows) {
    text += fmt::format("{} {} float sum -1", row.bytes, row.bytes / 4);
    for (const double time : {row.microseconds, row.in_place}) {
      const double algbw = static_cast<double>(row.bytes) / time / 1e3;
      text += fmt::format(" {:.2f} {:.2f} {:.2f} 0", time, algbw, algbw * 2 * (ranks - 1) / ranks);
    }
    text += '\n';
  }
  return text + "# Out of bounds values : 0 OK\n# Avg bus bandwidth    : 1\n";
}

inline std::string nccl_line(std::string_view text) { return fmt::format("box0:70:71 [0] NCCL INFO {}\n", text); }

/// What NCCL logs for a choice such as "Ring/LL", "Ring/" or "default".
inline std::string settings_lines(const std::string& choice) {
  const std::size_t slash = choice.find('/');
  std::string lines = nccl_line("NCCL version 2.29.2+cuda13.1");
  if (slash != std::string::npos) {
    lines += nccl_line("NCCL_ALGO set by environment to " + choice.substr(0, slash));
    lines += choice.ends_with('/') ? "" : nccl_line("NCCL_PROTO set by environment to " + choice.substr(slash + 1));
  }
  return lines;
}

struct MadeUpMachine {
  static constexpr std::uint64_t first_size = 1 << 16;
  static constexpr std::uint64_t last_size = 1 << 27;

  /// A choice's true time over the default's.
  std::function<double(const std::string&, std::uint64_t)> ratio = [](const std::string&, std::uint64_t) { return 1; };
  double launch_noise = 0.01;  ///< Shared by all the times of a run.
  double own_noise = 0.01;
  std::mt19937_64 random{1};

  std::vector<MadeUpRow> rows(const std::string& choice) {
    std::normal_distribution<double> normal;
    const double luck = launch_noise * normal(random);
    std::vector<MadeUpRow> result;
    for (std::uint64_t bytes = first_size; bytes <= last_size; bytes *= 2) {
      const double time = (20 + static_cast<double>(bytes) / 2e5) * (choice == "default" ? 1 : ratio(choice, bytes));
      result.push_back({bytes, time * std::exp(luck + own_noise * normal(random)),
                        0.97 * time * std::exp(luck + own_noise * normal(random))});
    }
    return result;
  }

  std::string run(const std::string& choice) { return allreduce_log(rows(choice), settings_lines(choice)); }

  /// The default and every choice of a DGX H100.
  std::string all_runs(int repeats) {
    std::string text;
    for (int repeat = 0; repeat < repeats; ++repeat) {
      for (const char* choice :
           {"default", "Tree/LL", "Tree/LL128", "Tree/Simple", "Ring/LL", "Ring/LL128", "Ring/Simple", "NVLS/Simple"}) {
        text += run(choice);
      }
    }
    return text;
  }
};

/// Ring/LL is the default's equal. Tree/LL128 saves 20% from 1 to 4 MiB, and NVLS 10% from 32 MiB.
inline double two_gains(const std::string& choice, std::uint64_t bytes) {
  if (choice == "Tree/LL128" && bytes >= 1 << 20 && bytes <= 1 << 22) {
    return 0.8;
  }
  if (choice == "NVLS/Simple" && bytes >= 1 << 25) {
    return 0.9;
  }
  return choice == "Ring/LL" ? 1 : 1.3;
}

}  // namespace topoplan::test
