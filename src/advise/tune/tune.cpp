#include "topoplan/tune.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "advise/tune/noise.hpp"
#include "base/first_few.hpp"
#include "base/words.hpp"
#include "model/structure/hosts.hpp"

namespace topoplan {
namespace advise::tuning {
namespace {

/// A judgement: less than this is not worth a plugin in every rank, however sure it is.
constexpr double least_gain = 0.02;
/// Sizes further apart than this factor say nothing of those between them.
constexpr double widest_gap = 4.5;

double as_gain(double log_ratio) { return 1 - std::exp(-log_ratio); }

/// Turns the samples of one collective into rows.
class RowFinder {
 public:
  RowFinder(Collective collective, std::span<const SizeSamples> sizes, Noise& noise, Tuning& tuning)
      : collective_(collective), sizes_(sizes), noise_(noise), tuning_(tuning) {}

  void add_rows() {
    std::optional<NcclCell> running;
    for (std::size_t place = 0; place < sizes_.size(); ++place) {
      running = place > 0 && are_near(place - 1, place) ? running : std::nullopt;
      const std::optional<MeasuredGain> winner = winner_at(place, running);
      if (winner) {
        if (winner->choice != running) {
          start_row(place, *winner);
        }
        extend_row(place, *winner);
      }
      running = winner ? std::optional(winner->choice) : std::nullopt;
    }
  }

 private:
  [[nodiscard]] double bytes_at(std::size_t place) const { return static_cast<double>(sizes_[place].size.count()); }
  [[nodiscard]] bool are_near(std::size_t a, std::size_t b) const {
    return bytes_at(std::max(a, b)) <= widest_gap * bytes_at(std::min(a, b));
  }
  [[nodiscard]] double gain_at(std::size_t place, const Repeats& repeats) const {
    return as_gain(mean_of(sizes_[place].by_default).mean() - mean_of(repeats).mean());
  }

  /// Those large enough to matter, best first. A plugin cannot tell whether a call is in place, so both must gain.
  std::vector<MeasuredGain> gains_at(std::size_t place) {
    const SizeSamples& samples = sizes_[place];
    const Reading theirs = mean_of(samples.by_default);
    std::vector<MeasuredGain> gains;
    for (const auto& [cell, repeats] : samples.forced) {
      const Reading ours = mean_of(repeats);
      const double gain = gain_at(place, repeats);
      if (gain < least_gain || ours.out_of_place >= theirs.out_of_place || ours.in_place >= theirs.in_place) {
        continue;
      }
      const Margin margin = noise_.margin(sizes_, place, cell);
      if (margin.is_assumed) {
        tuning_.warnings.push_back(
            fmt::format("{} has too few repeats to show how launches differ; assumed by {:.0f}%, so repeat the runs",
                        to_string(collective_), 100 * Noise::assumed_spread));
      }
      gains.push_back({.collective = collective_,
                       .size = samples.size,
                       .choice = cell,
                       .time = Duration(std::exp(ours.mean())),
                       .default_choice = samples.default_choice,
                       .default_time = Duration(std::exp(theirs.mean())),
                       .gain = gain,
                       .noise = as_gain(margin.value)});
    }
    std::ranges::stable_sort(gains, std::greater(), &MeasuredGain::gain);
    return gains;
  }

  /// The last size's choice stays while it is about as good as the best, lest noise split one row into many.
  std::optional<MeasuredGain> winner_at(std::size_t place, std::optional<NcclCell> running) {
    const std::vector<MeasuredGain> gains = gains_at(place);
    const auto is_proven = [](const MeasuredGain& each) { return each.gain > each.noise; };
    const auto best = std::ranges::find_if(gains, is_proven);
    if (best == gains.end()) {
      if (!gains.empty()) {
        tuning_.unproven.push_back(gains.front());
      }
      return std::nullopt;
    }
    const auto kept = std::ranges::find_if(gains, [&](const MeasuredGain& each) {
      return each.choice == running && is_proven(each) &&
             best->gain - each.gain < std::min(best->noise / 2, least_gain);
    });
    return kept != gains.end() ? *kept : *best;
  }

  /// How far a gain holds towards the next size: until it is too small if it falls evenly, and at most half way.
  [[nodiscard]] Bytes reach(std::size_t place, std::size_t next, const MeasuredGain& winner) const {
    if (next >= sizes_.size() || !are_near(place, next)) {
      return winner.size;
    }
    const SizeSamples& there = sizes_[next];
    const auto found = there.forced.find(winner.choice);
    if (found == there.forced.end() && there.default_choice != winner.choice) {
      return winner.size;
    }
    const double fall = winner.gain - (found != there.forced.end() ? gain_at(next, found->second) : 0);
    const double part = fall > 0 ? std::min(0.5, (winner.gain - least_gain) / fall) : 0.5;
    const double bytes = bytes_at(place) * std::pow(bytes_at(next) / bytes_at(place), part);
    return Bytes(static_cast<std::uint64_t>(next > place ? std::floor(bytes) : std::ceil(bytes)));
  }

  void start_row(std::size_t place, const MeasuredGain& winner) {
    Bytes least = place > 0 ? reach(place, place - 1, winner) : winner.size;
    if (!tuning_.rows.empty() && tuning_.rows.back().collective == collective_) {
      least = std::max(least, tuning_.rows.back().most_size + 1_B);
    }
    tuning_.rows.push_back({.collective = collective_, .least_size = least, .choice = winner.choice});
  }

  /// The row replaces the default's cell and those that are no better. Unless NCCL logged which that is, it may be any
  /// that was not seen to be nearer to the winner.
  void extend_row(std::size_t place, const MeasuredGain& winner) {
    TunedRange& row = tuning_.rows.back();
    row.most_size = reach(place, place + 1, winner);
    row.gains.push_back(winner);
    Cells replaced = winner.default_choice ? Cells{*winner.default_choice} : all_cells();
    for (const auto& [cell, repeats] : sizes_[place].forced) {
      if (gain_at(place, repeats) < winner.gain / 2) {
        replaced.insert(cell);
      } else {
        replaced.erase(cell);
      }
    }
    replaced.insert(row.replaces.begin(), row.replaces.end());
    row.replaces.assign(replaced.begin(), replaced.end());
  }

  Collective collective_;
  std::span<const SizeSamples> sizes_;
  Noise& noise_;
  Tuning& tuning_;
};

std::string summary_of(const Tuning& tuning, std::size_t sizes) {
  const std::string evidence =
      fmt::format("{} in {}", words::counted(sizes, "size"), words::counted(tuning.runs, "run"));
  std::vector<double> gains;
  for (const TunedRange& row : tuning.rows) {
    std::ranges::transform(row.gains, std::back_inserter(gains), &MeasuredGain::gain);
  }
  if (gains.empty()) {
    return fmt::format("Nothing is worth changing: at {}, no forced choice beat NCCL's default by {:.0f}%{}.", evidence,
                       100 * least_gain, tuning.unproven.empty() ? "" : " and by more than the noise");
  }
  return fmt::format("A forced choice beats NCCL's default at {} of {}, and saves up to {:.1f}% of the time.",
                     gains.size(), evidence, 100 * std::ranges::max(gains));
}

[[noreturn]] void refuse_logs(const std::vector<UnusedRun>& left_out) {
  std::set<std::string_view> seen;
  std::vector<std::string> reasons;
  for (const UnusedRun& run : left_out) {
    if (seen.insert(run.reason).second) {
      reasons.push_back(fmt::format("{}: {}", run.file, run.reason));
    }
  }
  throw Error(fmt::format("the logs have no pair of a default run and a forced one to compare{}{}",
                          reasons.empty() ? "" : ". ", first_few(reasons, ". ", 4)));
}

}  // namespace
}  // namespace advise::tuning

std::string to_string(NcclCell cell) {
  return fmt::format("{}/{}", to_string(cell.algorithm), to_string(cell.protocol));
}

Tuning tune_nccl(const Topology& topology, const TuneRequest& request) {
  using namespace advise::tuning;
  const std::vector<NodeIndex> ranks = request.ranks.empty() ? topology.default_ranks() : request.ranks;
  const Predictor predictor(topology, ranks);
  Tuning tuning{.ranks = predictor.rank_count(), .nodes = predictor.node_count()};
  const JobShape job{.ranks = tuning.ranks, .hosts = Hosts(topology, ranks).of_job().size(), .nodes = tuning.nodes};
  const std::vector<Sweep> sweeps = load_sweeps(request.logs, job, tuning.left_out);

  std::map<Collective, std::vector<SizeSamples>> samples;
  std::size_t sizes = 0;
  std::size_t comparisons = 0;
  for (const Sweep& sweep : sweeps) {
    if (const auto [entry, is_new] = samples.try_emplace(sweep.collective); is_new) {
      entry->second = samples_of(sweeps, sweep.collective, offered_cells(predictor, sweep.collective), tuning);
      sizes += entry->second.size();
      for (const SizeSamples& each : entry->second) {
        comparisons += each.forced.size();
      }
    }
  }
  if (sizes == 0) {
    refuse_logs(tuning.left_out);
  }
  Noise noise(comparisons);
  for (const auto& [collective, of_collective] : samples) {
    RowFinder(collective, of_collective, noise, tuning).add_rows();
  }
  std::set<std::string> said;
  std::erase_if(tuning.warnings, [&](const std::string& warning) { return !said.insert(warning).second; });
  tuning.summary = summary_of(tuning, sizes);
  return tuning;
}

}  // namespace topoplan
