#include "topoplan/benchmark_run.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <utility>

#include "base/files.hpp"
#include "base/letters.hpp"
#include "base/lines.hpp"
#include "base/messages.hpp"
#include "base/text.hpp"
#include "base/words.hpp"
#include "read/logs/detailed_run.hpp"
#include "read/logs/result_table.hpp"

namespace topoplan {
namespace read::logs {
namespace {

/// Empty for a benchmark of something else, such as sendrecv_perf. Nothing if the word names no benchmark.
std::optional<std::vector<Collective>> benchmark_named(std::string_view word) {
  using enum Collective;
  constexpr auto names = std::to_array<std::pair<std::string_view, std::optional<Collective>>>({
      {"all_reduce_perf", allreduce},
      {"all_gather_perf", allgather},
      {"reduce_scatter_perf", reducescatter},
      {"broadcast_perf", broadcast},
      {"reduce_perf", reduce},
      {"alltoall_perf", alltoall},
      {"alltoallv_perf", std::nullopt},
      {"sendrecv_perf", std::nullopt},
      {"scatter_perf", std::nullopt},
      {"gather_perf", std::nullopt},
      {"hypercube_perf", std::nullopt},
  });
  word.remove_prefix(word.rfind('/') + 1);
  for (const auto& [name, collective] : names) {
    if (begins_with(word, name)) {
      return collective ? std::vector{*collective} : std::vector<Collective>();
    }
  }
  return std::nullopt;
}

/// The word after the first that is `key`; empty if there is none.
std::string_view word_after(const Words& words, std::string_view key) {
  const auto found = std::ranges::find_if(words, [&](std::string_view word) { return same_word(word, key); });
  return words.end() - found < 2 ? std::string_view() : *(found + 1);
}

struct ListedRank {
  BenchmarkRank rank;
  std::uint64_t group;  ///< nccl-tests prints the colour that it split by, which need not count from 0.
};

/// NCCL_TESTS_SPLIT runs groups side by side, and the table is that of rank 0's. Returns how many ranks that has, if
/// the list is to be believed.
std::size_t take_ranks(const std::map<std::uint64_t, ListedRank>& listed, BenchmarkRun& run) {
  std::map<std::uint64_t, std::size_t> place_of;
  for (const auto& [number, entry] : listed) {
    const std::size_t group = place_of.try_emplace(entry.group, place_of.size()).first->second;
    run.groups.resize(place_of.size());
    run.groups[group].push_back(run.all_ranks.size());
    run.all_ranks.push_back(entry.rank);
    if (group == 0) {
      run.ranks.push_back(entry.rank);
    }
  }
  const std::size_t count = listed.empty() ? 0 : listed.rbegin()->first + 1;
  const bool is_split = run.groups.size() > 1;
  if (!is_split || count != listed.size()) {
    run.all_ranks.clear();
    run.groups.clear();
  }
  if (!is_split && count != listed.size()) {
    run.ranks.clear();
  }
  return is_split ? run.ranks.size() : count;
}

/// A run while it is being read.
struct DraftRun {
  DetailedRun run{};
  std::optional<std::vector<Collective>> named{};  ///< By its banner.
  std::optional<std::vector<Collective>> typed{};  ///< By a command line above it, which is weaker evidence.
  std::map<std::uint64_t, ListedRank> ranks{};
  std::optional<Columns> columns{};
  std::vector<PrintedRow> rows{};
  std::size_t gpus_in_process = 1;
  bool has_banner = false;
  bool has_summary = false;
  std::size_t averages = 0;  ///< The lines that end a summary, of which each process prints one.
};

/// What came between two starts. It is a whole run unless several processes printed at once.
struct Stretch {
  DetailedRun run;
  bool has_banner = false;
  std::size_t averages = 0;
  bool is_run = false;
};

/// Processes that were not joined into one job all start before any ends. Their banners and lists of ranks are then
/// no runs of their own.
void join_lone_runs(std::span<Stretch> together) {
  std::vector<std::string> hosts;
  for (Stretch& stretch : together) {
    if (!stretch.run.ranks.empty()) {
      hosts.push_back(stretch.run.ranks.front().host);
    }
  }
  hosts.resize(std::max<std::size_t>(hosts.size(), std::ranges::count(together, true, &Stretch::has_banner)));
  Stretch* first = nullptr;
  for (Stretch& stretch : together) {
    stretch.run.launch = together.front().run.launch;
    stretch.run.cut_short = false;
    stretch.is_run = !stretch.run.rows.empty() || !stretch.run.messages.empty() || stretch.run.failed_validation;
    first = first == nullptr && !stretch.run.rows.empty() ? &stretch : first;
  }
  if (first != nullptr) {
    first->run.line = together.front().run.line;
    first->run.lone_hosts = std::move(hosts);
  }
}

std::vector<DetailedRun> runs_in(std::vector<Stretch> stretches) {
  std::size_t start = 0;
  std::size_t open = 0;
  std::size_t most_open = 0;
  for (std::size_t place = 0; place < stretches.size(); ++place) {
    start = open == 0 ? place : start;
    open += stretches[place].has_banner ? 1 : 0;
    most_open = std::max(most_open, open);
    open -= std::min(open, stretches[place].averages);
    if (open == 0 && std::exchange(most_open, 0) > 1) {
      join_lone_runs(std::span(stretches).subspan(start, place + 1 - start));
    }
  }
  std::vector<DetailedRun> runs;
  for (Stretch& stretch : stretches) {
    if (stretch.is_run) {
      runs.push_back(std::move(stretch.run));
    }
  }
  return runs;
}

constexpr std::string_view library_key = "nccl-library=";

class LogReader {
 public:
  void read_line(const Lines& lines) {
    line_ = lines.number();
    const std::string plain = plain_line(lines.whole());
    std::string_view text = plain;
    if (mentions(text, "nGpus") && mentions(text, "Avg bus bandwidth")) {
      fail_at(line_, "a whole run is on this one line; give the log with its line ends");
    }
    std::optional<LogMessage> message = take_message(text, hosts_);
    if (!message && (mentions(text, "Test NCCL failure") || mentions(text, "Test CUDA failure") ||
                     mentions(text, "Test HIP failure"))) {
      message = {.level = LogMessage::Level::failure, .text = std::string(words::trim(text))};
      message->host = std::ranges::any_of(lines.label(), is_letter) ? lines.label() : "";
    }
    const Words words = words_of(text);
    if (!words.empty() && !read_preamble(text, words)) {
      read_results(text, words);
    }
    if (message) {
      message->line = line_;
      draft_.run.messages.push_back(std::move(*message));
    }
  }

  std::vector<DetailedRun> finish() && {
    close_run();
    std::vector<DetailedRun> runs = runs_in(std::move(stretches_));
    if (runs.empty()) {
      throw Error("no benchmark found; expected the text that nccl-tests, rccl-tests or nccom-test prints");
    }
    return runs;
  }

 private:
  /// Notes a line that comes before a table, and so starts a new run if there has been a table or such a line.
  void open_run(bool repeated) {
    if (repeated || !draft_.rows.empty() || draft_.has_summary) {
      close_run();
    }
    start_here();
  }

  void start_here() {
    if (draft_.run.line == 0) {
      draft_.run.line = line_;
      draft_.typed = std::exchange(command_, std::nullopt);
    }
  }

  bool read_preamble(std::string_view text, const Words& words) {
    if (const std::size_t label = text.find(label_start); label != std::string_view::npos) {
      read_label(text.substr(label + label_start.size()));
    } else if (const std::size_t library = text.find(library_key); library != std::string_view::npos) {
      library_ = words::split(text.substr(library + library_key.size()), ' ').front();
    } else if (mentions(text, "test starting:")) {
      open_run(draft_.has_banner);
      draft_.named = benchmark_named(words.back());
    } else if (const auto gpus = words::whole_number(word_after(words, "nGpus"))) {
      open_run(draft_.has_banner);
      draft_.has_banner = true;
      draft_.run.banner = text;
      draft_.run.library = std::exchange(library_, {});
      draft_.gpus_in_process = *gpus;
      draft_.run.launch = *gpus > 1 ? LaunchStyle::one_thread : LaunchStyle::per_gpu;
    } else if (!word_after(words, "Pid").empty() && !word_after(words, "device").empty()) {
      read_rank(words);
    } else if (const std::optional<Columns> columns = columns_in(words, line_)) {
      open_run(false);
      draft_.columns = columns;
    } else {
      return false;
    }
    return true;
  }

  void read_label(std::string_view text) {
    if (draft_.run.line > 0 || !draft_.run.messages.empty()) {
      close_run();
    }
    for (const std::string_view word : words::split(words::trim(text), ' ')) {
      draft_.run.label.emplace_back(word);
      if (auto named = benchmark_named(word)) {
        command_ = std::move(named);
      }
    }
    start_here();
  }

  /// "Rank 3 Group 0 Pid 71 on node00 device 3 [0000:87:00] NVIDIA H100"
  void read_rank(const Words& words) {
    const auto rank = words::whole_number(word_after(words, "Rank"));
    const std::string_view device_word = word_after(words, "device");
    const auto device = words::whole_number(device_word);
    if (!rank || !device || *device > 65'535) {
      return;
    }
    open_run(draft_.ranks.contains(*rank));
    BenchmarkRank entry{.host = std::string(word_after(words, "on")), .device = static_cast<int>(*device)};
    auto rest = std::ranges::find(words, device_word.data(), &std::string_view::data) + 1;
    if (rest != words.end() && rest->ends_with(']')) {
      entry.bus_id = words::lower(rest->substr(0, rest->size() - 1));
      ++rest;
    }
    entry.model = fmt::to_string(fmt::join(rest, words.end(), " "));
    hosts_.insert(entry.host);
    draft_.ranks.emplace(*rank,
                         ListedRank{std::move(entry), words::whole_number(word_after(words, "Group")).value_or(0)});
  }

  void read_results(std::string_view text, const Words& words) {
    if (mentions(text, "Out of bounds values")) {
      draft_.has_summary = true;
      draft_.run.failed_validation = draft_.run.failed_validation || mentions(text, "FAILED");
    } else if (mentions(text, "Avg bus bandwidth")) {
      draft_.has_summary = true;
      ++draft_.averages;
    } else if (auto row = row_in(words, line_, draft_.has_summary ? std::nullopt : draft_.columns)) {
      if (draft_.has_summary || (!draft_.rows.empty() && !same_table(draft_.rows.back(), *row))) {
        close_run();
      }
      start_here();
      draft_.rows.push_back(std::move(*row));
    } else if (!mentions(text, "test concluded:")) {
      if (!draft_.rows.empty()) {
        continue_row(draft_.rows.back(), words);
      }
      for (const std::string_view word : words) {
        if (auto named = benchmark_named(word)) {
          command_ = std::move(named);
        }
      }
    }
  }

  void close_run() {
    DraftRun draft = std::exchange(draft_, {});
    DetailedRun& run = draft.run;
    const std::size_t listed = take_ranks(draft.ranks, run);
    if (draft.has_banner && draft.has_summary && draft.rows.empty() && !run.failed_validation) {
      fail_at(run.line, "this run has a summary but no row of results; were they left out, or reformatted?");
    }
    read_table(draft.rows, draft.columns, run);
    for (PrintedRow& row : draft.rows) {
      run.types[row.line] = std::move(row.type);
    }
    run.fewest_ranks = std::clamp(draft.gpus_in_process, run.fewest_ranks, run.most_ranks);
    count_ranks(run, listed);
    const auto fits = [&](Collective typed) { return std::ranges::count(run.collectives, typed) > 0; };
    if (draft.named) {
      run.collectives = *draft.named;
    } else if (draft.typed && (run.rows.empty() || std::ranges::all_of(*draft.typed, fits)) &&
               (!draft.typed->empty() || run.collectives.size() > 1)) {
      run.collectives = *draft.typed;
    }
    run.cut_short = run.cut_short || (draft.has_banner && !draft.has_summary);
    if (run.line == 0 && !run.messages.empty()) {
      run.line = run.messages.front().line;
    }
    const bool is_run =
        run.line > 0 && (draft.has_banner || !run.rows.empty() || !run.messages.empty() || run.failed_validation);
    stretches_.push_back({std::move(run), draft.has_banner, draft.averages, is_run});
  }

  /// People shorten the list of ranks when they paste it, so a table that needs more of them is believed.
  static void count_ranks(BenchmarkRun& run, std::size_t listed) {
    if (listed >= run.fewest_ranks) {
      run.fewest_ranks = run.most_ranks = listed;
    } else {
      run.ranks.clear();
      run.all_ranks.clear();
      run.groups.clear();
    }
  }

  std::size_t line_ = 0;
  SeenHosts hosts_;
  std::string library_;  ///< For the next banner.
  std::optional<std::vector<Collective>> command_;
  DraftRun draft_;
  std::vector<Stretch> stretches_;
};

}  // namespace

std::vector<DetailedRun> detailed_runs(std::string_view text) {
  LogReader reader;
  std::string decoded;
  const std::string_view printed = as_text(text, decoded);
  const std::optional<std::string> joined = with_whole_rows(printed);
  for (Lines lines(joined ? *joined : printed); lines.next();) {
    reader.read_line(lines);
  }
  return std::move(reader).finish();
}

}  // namespace read::logs

std::vector<BenchmarkRun> parse_benchmark_log(std::string_view text) {
  std::vector<read::logs::DetailedRun> runs = read::logs::detailed_runs(text);
  return {std::make_move_iterator(runs.begin()), std::make_move_iterator(runs.end())};
}

std::vector<BenchmarkRun> load_benchmark_log(std::string_view path) {
  const std::string text = read_file(path, read::logs::most_log_bytes);
  try {
    return parse_benchmark_log(text);
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", input_name(path), error.what()));
  }
}

}  // namespace topoplan
