#include "advise/tune/forcing.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/letters.hpp"
#include "base/messages.hpp"
#include "base/words.hpp"

namespace topoplan::advise::tuning {
namespace {

/// As parseList in NCCL's src/graph/tuning.cc: "LL,Simple;allreduce:^LL". The last entry for the collective decides.
bool list_allows(std::string_view list, Collective collective, std::string_view name) {
  bool allowed = true;
  for (std::string_view entry : words::split(list, ';')) {
    const std::size_t colon = entry.find(':');
    if (entry.empty() ||
        (colon != std::string_view::npos && !same_word(entry.substr(0, colon), to_string(collective)))) {
      continue;
    }
    entry.remove_prefix(colon + 1);
    const bool excludes = entry.starts_with('^');
    const auto is_name = [&](std::string_view listed) { return same_word(listed, name); };
    allowed = std::ranges::any_of(words::split(entry.substr(excludes ? 1 : 0), ','), is_name) != excludes;
  }
  return allowed;
}

/// Empty if it was not set.
std::string setting_of(const read::logs::DetailedRun& run, const Variables& logged, const std::string& name) {
  const std::string start = name + '=';
  std::string labelled;
  for (const std::string& word : run.label) {
    labelled = word.starts_with(start) ? word.substr(start.size()) : labelled;
  }
  const auto found = logged.find(name);
  if (found == logged.end()) {
    if (!labelled.empty() && !logged.empty()) {
      throw Error(fmt::format("its label sets {}, but NCCL's lines show that it never arrived", name));
    }
    return labelled;
  }
  const std::string& value = *found->second.begin();
  if (found->second.size() > 1) {
    throw Error(fmt::format("NCCL logs more than one value of {}", name));
  }
  if (!run.label.empty() && !same_word(value, labelled)) {
    throw Error(fmt::format("NCCL ran with {}={}, which its label does not say; is that in an nccl.conf?", name,
                            excerpt(value)));
  }
  return value;
}

/// NCCL prints numbers up to 2.23, and names such as NVLS_TREE after that.
template <typename Enum>
Enum logged_name(std::string_view word, int count, Enum (*parse)(std::string_view)) {
  const auto number = words::whole_number(word);
  return number && *number < static_cast<std::uint64_t>(count) ? static_cast<Enum>(*number) : parse(word);
}

}  // namespace

Variables logged_variables(const BenchmarkRun& run) {
  constexpr std::string_view middle = " set by environment to ";
  Variables variables;
  for (const LogMessage& message : run.messages) {
    if (const std::size_t at = message.text.find(middle); at != std::string::npos) {
      std::string value = message.text.substr(at + middle.size());
      if (value.ends_with('.')) {
        value.pop_back();
      }
      variables[message.text.substr(0, at)].insert(std::move(value));
    }
  }
  return variables;
}

std::optional<Cells> forced_cells(const read::logs::DetailedRun& run, const Variables& logged, Collective collective) {
  const std::string algorithms = setting_of(run, logged, "NCCL_ALGO");
  const std::string protocols = setting_of(run, logged, "NCCL_PROTO");
  if (algorithms.empty() && protocols.empty()) {
    const bool is_known = run.label.empty()
                              ? std::ranges::count(run.messages, LogMessage::Level::info, &LogMessage::level) > 0
                              : std::ranges::count(run.label, read::logs::default_word) > 0;
    if (!is_known) {
      throw Error("nothing says whether a choice was forced; run with NCCL_DEBUG=INFO, or with the script");
    }
    return std::nullopt;
  }
  Cells cells = all_cells();
  std::erase_if(cells, [&](NcclCell cell) {
    return !list_allows(algorithms, collective, to_string(cell.algorithm)) ||
           !list_allows(protocols, collective, to_string(cell.protocol));
  });
  if (cells.empty()) {
    throw Error(fmt::format("NCCL_ALGO='{}' with NCCL_PROTO='{}' is no choice that NCCL has", excerpt(algorithms),
                            excerpt(protocols)));
  }
  return cells;
}

Choices logged_choices(const BenchmarkRun& run, Collective collective) {
  const bool is_sharded = collective == Collective::allgather || collective == Collective::reducescatter;
  Choices choices;
  std::string_view last;
  for (const LogMessage& message : run.messages) {
    if (message.text == last || message.text.find(" Bytes -> Algo ") == std::string::npos) {
      continue;
    }
    last = message.text;
    // "AllReduce: 1024 Bytes -> Algo RING proto LL channel{Lo..Hi}={0..7}". Before 2.23 it has no collective.
    std::vector<std::string_view> parts = words::split(message.text, ' ');
    if (begins_with(parts.front(), fmt::format("{}:", to_string(collective)))) {
      parts.erase(parts.begin());
    }
    if (const auto bytes = words::whole_number(parts.front()); bytes && parts.size() > 7 && parts[5] == "proto") {
      const bool is_one_shard = is_sharded && parts[7].starts_with("channel");
      choices[Bytes(*bytes * (is_one_shard ? run.ranks.size() : 1))].insert(
          {logged_name(parts[4], nccl_algorithm_count, parse_nccl_algorithm),
           logged_name(parts[6], nccl_protocol_count, parse_nccl_protocol)});
    }
  }
  return choices;
}

}  // namespace topoplan::advise::tuning
