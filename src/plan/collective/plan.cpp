#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ostream>

#include "base/csv_field.hpp"
#include "base/files.hpp"
#include "base/words.hpp"
#include "plan/collective/plan_body.hpp"

namespace topoplan {

using namespace planner::collectives;

namespace {

constexpr auto profile_names = std::to_array<std::string_view>({"gpu", "mpi"});

}  // namespace

std::string_view to_string(Profile profile) { return profile_names.at(static_cast<std::size_t>(profile)); }

Profile parse_profile(std::string_view text) {
  const auto* const found = std::ranges::find(profile_names, words::lower(text));
  if (found == profile_names.end()) {
    throw Error(fmt::format("there is no profile '{}'; choose gpu or mpi", text));
  }
  return static_cast<Profile>(found - profile_names.begin());
}

Schedule planner::collectives::unroll(const Job& job, const Timing& timing, Bytes size,
                                      const std::vector<std::size_t>& share) {
  Schedule schedule = job.empty_schedule(size);
  const Network& network = job.fabric->network();
  std::vector<bool> focus(share.empty() ? 0 : network.node_count());
  for (const std::size_t rank : share) {
    if (rank >= job.ranks()) {
      throw Error(fmt::format("there is no rank {} among {}", rank, job.ranks()));
    }
    focus[network.node_for(schedule.ranks[rank])] = true;
  }
  const auto ends = static_cast<double>(2 * std::count(focus.begin(), focus.end(), true));
  const double steps = timing.steps * (share.empty() ? 1 : std::min(1.0, ends / job.ranks()));
  if (steps > Schedule::max_steps) {
    throw Error(fmt::format(
        "the schedule would have {:.0f} steps, and the limit is {}; ask for the steps of {} ranks (--share)", steps,
        Schedule::max_steps, share.empty() ? "a few" : "fewer"));
  }
  const double extent = static_cast<double>(size.count()) * (job.collective == Collective::alltoall ? job.ranks() : 1);
  if (size > Schedule::max_size || extent >= 0x1p63) {
    throw Error(
        fmt::format("a schedule can be for at most {}, with offsets below 2^63", to_string(Schedule::max_size)));
  }
  return timing.candidate ? timing.candidate->unroll(size, timing.pieces, std::move(focus)) : schedule;
}

const Plan::Body& Plan::body() const {
  if (!body_) {
    throw Error("this Plan did not come from plan()");
  }
  return *body_;
}

double Plan::efficiency() const { return seconds > 0 ? limit_seconds / seconds : 1; }

Bandwidth Plan::algorithm_bandwidth() const { return seconds > 0 ? size / Duration(seconds) : Bandwidth(); }

Bandwidth Plan::bus_bandwidth() const {
  return seconds > 0 ? algorithm_bandwidth() * bus_factor(collective, rank_count) : Bandwidth();
}

Bandwidth Plan::expected_bus_bandwidth() const {
  return expected_seconds > 0 ? size / Duration(expected_seconds) * bus_factor(collective, rank_count) : Bandwidth();
}

Schedule Plan::schedule() const { return unroll(body().job, body().timing, size, {}); }

Schedule Plan::schedule_for(std::size_t rank) const { return unroll(body().job, body().timing, size, {rank}); }

Schedule Plan::share(const std::vector<std::size_t>& ranks) const {
  return ranks.empty() ? body().job.empty_schedule(size) : unroll(body().job, body().timing, size, ranks);
}

std::vector<LinkLoad> planner::collectives::link_loads(const Network& network, std::span<const double> by_arc,
                                                       double scale) {
  std::vector<LinkLoad> loads;
  for (ArcIndex index = 0; index < by_arc.size(); ++index) {
    if (const Arc& arc = network.arc(index); by_arc[index] > 0) {
      loads.push_back({network.original(arc.from), network.original(arc.to), by_arc[index] * scale});
    }
  }
  return loads;
}

std::vector<LinkLoad> Plan::loads() const {
  const auto& [job, timing] = body();
  return link_loads(job.fabric->network(), timing.candidate ? timing.candidate->loads() : std::vector<double>(),
                    static_cast<double>(size.count()));
}

void save_loads(const Topology& topology, const std::vector<LinkLoad>& loads, const std::filesystem::path& file) {
  write_file(file.string(), [&](std::ostream& out) {
    out << "from,to,bytes\n";
    for (const LinkLoad& load : loads) {
      out << fmt::format("{},{},{:.0f}\n", csv_field(topology.nodes().at(load.from).id),
                         csv_field(topology.nodes().at(load.to).id), load.bytes);
    }
  });
}

Plan plan(const Topology& topology, const PlanRequest& request) {
  return Planner(topology, request).plan(request.size);
}

}  // namespace topoplan
