#include "advise/tune/samples.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/first_few.hpp"
#include "base/messages.hpp"
#include "read/logs/logged_facts.hpp"

namespace topoplan::advise::tuning {
namespace {

/// A sweep, and the cell that ran at each size where that is known.
struct Resolved {
  const Sweep* sweep;
  std::map<Bytes, NcclCell> ran{};
};

/// NCCL's choices do not change from launch to launch, so a sweep that logged them speaks for all with its settings.
using SharedChoices = std::map<std::pair<Conditions, std::optional<Cells>>, Choices>;

/// Throws Error if NCCL did not do as it was told, or a tuner could not make it.
std::map<Bytes, NcclCell> cells_run(const Sweep& sweep, const Choices& logged, const Cells& offered) {
  for (const auto& [size, cells] : sweep.choices) {
    if (cells != logged.at(size)) {
      throw Error("runs that seem to have the same settings log different choices; is ENV in NCCL_DEBUG_SUBSYS?");
    }
  }
  std::map<Bytes, NcclCell> ran;
  for (const auto& [size, reading] : sweep.readings) {
    const auto found = logged.find(size);
    const bool is_logged = found != logged.end();
    const Cells possible = is_logged ? found->second : sweep.forced.value_or(Cells());
    if (sweep.forced && !std::ranges::includes(*sweep.forced, possible)) {
      throw Error("NCCL ignored the forced choice, and logged another");
    }
    if (possible.size() != 1) {
      continue;
    }
    // NCCL_PROTO also turns LL128 on where NCCL holds it unsafe. Otherwise NCCL's word beats the topology's.
    const NcclCell cell = *possible.begin();
    if (sweep.forced && !offered.contains(cell) && (!is_logged || cell.protocol == NcclProtocol::ll128)) {
      throw Error(
          fmt::format("NCCL does not offer {} for {} on this topology", to_string(cell), to_string(sweep.collective)));
    }
    ran[size] = cell;
  }
  if (sweep.forced && ran.empty()) {
    throw Error(
        "it leaves NCCL several choices; set both NCCL_ALGO and NCCL_PROTO, or log NCCL_DEBUG_SUBSYS=ENV,TUNING");
  }
  return ran;
}

Conditions timing_conditions(const Sweep& sweep) {
  Conditions conditions = sweep.conditions;
  conditions["the logging of each call"] = sweep.choices.empty() ? "off" : "on";
  return conditions;
}

using Alike = std::map<Conditions, std::vector<Resolved>>;

Alike timed_sweeps(const std::vector<Sweep>& sweeps, Collective collective, const Cells& offered, Tuning& tuning) {
  SharedChoices shared;
  std::set<std::optional<Cells>> unsafe;
  for (const Sweep& sweep : sweeps) {
    if (sweep.collective == collective) {
      if (sweep.is_wrong && sweep.forced) {
        unsafe.insert(sweep.forced);
      }
      Choices& choices = shared[{sweep.conditions, sweep.forced}];
      for (const auto& [size, cells] : sweep.choices) {
        choices[size].insert(cells.begin(), cells.end());
      }
    }
  }
  Alike alike;
  for (const Sweep& sweep : sweeps) {
    if (sweep.collective != collective || (!sweep.is_timed && !sweep.is_wrong)) {
      continue;
    }
    if (sweep.is_wrong || unsafe.contains(sweep.forced)) {
      tuning.left_out.push_back(
          {sweep.file, sweep.line,
           sweep.is_wrong ? "it found wrong values" : "its choice gave wrong values in another run"});
      continue;
    }
    try {
      Resolved resolved{&sweep, cells_run(sweep, shared.at({sweep.conditions, sweep.forced}), offered)};
      alike[timing_conditions(sweep)].push_back(std::move(resolved));
    } catch (const Error& error) {
      tuning.left_out.push_back({sweep.file, sweep.line, error.what()});
    }
  }
  return alike;
}

/// How many pairs of a default and a forced sweep there are, and then how many sweeps.
std::pair<std::size_t, std::size_t> worth_of(const Alike::value_type& group) {
  const std::size_t all = group.second.size();
  const auto forced = static_cast<std::size_t>(
      std::ranges::count_if(group.second, [](const Resolved& each) { return each.sweep->forced.has_value(); }));
  return {forced * (all - forced), all};
}

std::string difference_from(const Conditions& chosen, const Conditions& other) {
  const auto [ours, theirs] = std::ranges::mismatch(chosen, other);
  const auto shown = [](const std::string& value) { return value.empty() ? "not given" : excerpt(value); };
  return fmt::format("{} is {} in it, but {} in the other runs", ours->first, shown(theirs->second),
                     shown(ours->second));
}

std::vector<SizeSamples> gathered(const std::vector<Resolved>& sweeps) {
  std::map<Bytes, SizeSamples> by_size;
  for (const auto& [sweep, ran] : sweeps) {
    for (const auto& [size, reading] : sweep->readings) {
      SizeSamples& samples = by_size[size];
      samples.size = size;
      const auto cell = ran.find(size);
      if (!sweep->forced) {
        samples.by_default.push_back(reading);
        samples.default_choice = cell != ran.end() ? std::optional(cell->second) : std::nullopt;
      } else if (cell != ran.end()) {
        samples.forced[cell->second].push_back(reading);
      }
    }
  }
  std::vector<SizeSamples> sizes;
  for (auto& [size, samples] : by_size) {
    if (samples.by_default.empty() || samples.forced.empty()) {
      continue;
    }
    if (const std::optional<NcclCell> own = samples.default_choice) {
      std::ranges::copy(samples.forced[*own], std::back_inserter(samples.by_default));
      samples.forced.erase(*own);
    }
    sizes.push_back(std::move(samples));
  }
  return sizes;
}

/// Those that some of the sweeps log and others do not, or with another value.
std::set<std::string> uneven_variables(const std::vector<Resolved>& sweeps) {
  std::set<std::string> names;
  for (const Resolved& each : sweeps) {
    Variables different;
    std::ranges::set_symmetric_difference(each.sweep->variables, sweeps.front().sweep->variables,
                                          std::inserter(different, different.end()));
    for (const auto& [name, values] : different) {
      names.insert(excerpt(name));
    }
  }
  for (const char* name : {"NCCL_ALGO", "NCCL_PROTO", "NCCL_COMM_ID"}) {
    names.erase(name);
  }
  return names;
}

void warn_of(const std::vector<Resolved>& sweeps, const Cells& offered, Tuning& tuning) {
  const Sweep& first = *sweeps.front().sweep;
  Cells untried = offered;
  for (const auto& [sweep, ran] : sweeps) {
    for (const auto& [size, cell] : ran) {
      untried.erase(cell);
    }
    if (sweep->hosts != first.hosts) {
      tuning.warnings.emplace_back("the runs were not all on the same hosts, so a slow host could pass for a gain");
    }
    if (!sweep->other_tuner.empty()) {
      tuning.warnings.push_back(
          fmt::format("the runs had another tuner ({}); the table applies only where that one is silent",
                      excerpt(sweep->other_tuner)));
    }
  }
  if (!untried.empty()) {
    tuning.warnings.push_back(fmt::format("no run of {} tried {}", to_string(first.collective),
                                          first_few(untried, ", ", 8, [](NcclCell cell) { return to_string(cell); })));
  }
  if (const std::set<std::string> names = uneven_variables(sweeps); !names.empty()) {
    tuning.warnings.push_back("the runs differ in what NCCL logs of " + first_few(names));
  }
  const std::string& version = first.conditions.at(std::string(version_condition));
  if (version.starts_with("2.") && read::logs::number_after(version, "2.").value_or(0) < 22) {
    tuning.warnings.push_back(fmt::format("the runs used NCCL {}, but a table needs 2.22 or later", version));
  }
}

}  // namespace

std::vector<SizeSamples> samples_of(const std::vector<Sweep>& sweeps, Collective collective, const Cells& offered,
                                    Tuning& tuning) {
  const Alike alike = timed_sweeps(sweeps, collective, offered, tuning);
  if (alike.empty()) {
    return {};
  }
  const auto& [chosen, used] = *std::ranges::max_element(alike, {}, worth_of);
  std::vector<SizeSamples> samples = gathered(used);
  std::set<Bytes> sizes;
  std::ranges::transform(samples, std::inserter(sizes, sizes.end()), &SizeSamples::size);
  for (const auto& [conditions, members] : alike) {
    for (const auto& [sweep, ran] : members) {
      if (conditions != chosen) {
        tuning.left_out.push_back({sweep->file, sweep->line, difference_from(chosen, conditions)});
      } else if (std::ranges::none_of(sweep->readings, [&](const auto& each) { return sizes.contains(each.first); })) {
        tuning.left_out.push_back({sweep->file, sweep->line,
                                   fmt::format("no {} run of {} has its sizes", sweep->forced ? "default" : "forced",
                                               to_string(collective))});
      } else {
        ++tuning.runs;
      }
    }
  }
  if (!samples.empty()) {
    warn_of(used, offered, tuning);
  }
  return samples;
}

}  // namespace topoplan::advise::tuning
