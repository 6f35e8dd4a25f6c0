#include "run/preload/world.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "model/graph/network.hpp"
#include "run/mpi/mpi_check.hpp"
#include "run/preload/environment.hpp"
#include "run/preload/rival.hpp"
#include "topoplan/io.hpp"

namespace topoplan::run::preload {
namespace {

std::string host_name() {
  if (std::string name = setting("TOPOPLAN_HOST"); !name.empty()) {
    return name;
  }
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

/// What one rank finds by itself.
struct Findings {
  std::string mode = setting("TOPOPLAN_MPI");
  std::optional<Hosts> hosts{};
  std::string fault{};
  std::uint64_t fingerprint = 0;
};

Findings look_around() {
  Findings found;
  if (found.mode == "off") {
    return found;
  }
  try {
    found.mode = found.mode.empty() ? "auto" : found.mode;
    if (found.mode != "auto" && found.mode != "always") {
      throw Error(fmt::format("TOPOPLAN_MPI is '{}', but must be auto, always or off", found.mode));
    }
    const std::string source = setting("TOPOPLAN_TOPOLOGY");
    if (source.empty() || source == "-") {
      throw Error("TOPOPLAN_TOPOLOGY does not name a topology file");
    }
    found.hosts.emplace(load(source));
    found.fingerprint = std::hash<std::string>()(TOPOPLAN_VERSION + found.mode) ^ found.hosts->fingerprint();
  } catch (const std::exception& error) {
    found.fault = error.what();
  }
  return found;
}

/// Collective. Whether all ranks found the same; if not, the first one with a fault warns.
bool compare(const Findings& found, int rank) {
  // Signed, because some MPI libraries compare unsigned numbers as if they were. Negation turns a least into a
  // greatest.
  constexpr std::int64_t nobody = std::numeric_limits<std::int64_t>::max();
  const auto mine = static_cast<std::int64_t>(found.fingerprint / 2);
  std::array<std::int64_t, 3> least{found.fault.empty() ? nobody : rank, mine, -mine};
  mpi::check_mpi(PMPI_Allreduce(MPI_IN_PLACE, least.data(), least.size(), MPI_INT64_T, MPI_MIN, MPI_COMM_WORLD));
  const bool same = least[1] == -least[2];
  if (least[0] == rank) {
    warn(fmt::format("rank {}: {}; all collectives are left to MPI", rank, found.fault));
  } else if (least[0] == nobody && !same && rank == 0) {
    warn("the ranks differ in their topologies, TOPOPLAN_MPI or topoplan's version; all collectives are left to MPI");
  }
  return least[0] == nobody && same;
}

void warn_unless_connected(const Placement& placement) {
  try {
    const Rival ring(placement);
  } catch (const Error& error) {
    warn(fmt::format("{}; the communicators affected are left to MPI", error.what()));
  }
}

}  // namespace

std::unique_ptr<World> World::join() {
  int rank = 0;
  int ranks = 0;
  mpi::check_mpi(PMPI_Comm_rank(MPI_COMM_WORLD, &rank));
  mpi::check_mpi(PMPI_Comm_size(MPI_COMM_WORLD, &ranks));
  Findings found = look_around();
  if (!compare(found, rank) || !found.hosts) {
    return nullptr;
  }
  const NodeIndex mine = found.hosts->find(host_name()).value_or(absent);
  std::vector<NodeIndex> hosts(ranks);
  mpi::check_mpi(PMPI_Allgather(&mine, 1, MPI_UINT32_T, hosts.data(), 1, MPI_UINT32_T, MPI_COMM_WORLD));
  Placement job = part_between(found.hosts->network(), hosts);
  const auto first_unknown = std::find(hosts.begin(), hosts.end(), absent) - hosts.begin();
  if (first_unknown == ranks && rank == 0 && !on_one_host(hosts)) {
    warn_unless_connected(place_ranks(job.topology, job.ranks));
  } else if (first_unknown == rank) {
    warn(fmt::format("rank {}: '{}' is not one host of {}; communicators with such a rank are left to MPI", rank,
                     host_name(), setting("TOPOPLAN_TOPOLOGY")));
  }
  const bool always = found.mode == "always";
  if (on_one_host(hosts) && !always) {
    if (rank == 0 && mine != absent && is_verbose()) {
      explain("all ranks share one host, so all collectives are left to MPI");
    }
    return nullptr;
  }
  return std::make_unique<World>(std::move(job), always);
}

World::World(Placement job, bool always) : job_(std::move(job)), always_(always) {}

std::shared_ptr<Seating> World::seating(const std::vector<NodeIndex>& hosts, int rank) const {
  constexpr std::size_t most_kept = 64;
  const std::lock_guard lock(mutex_);
  if (const auto known = seatings_.find({hosts, rank}); known != seatings_.end()) {
    return known->second;
  }
  if (seatings_.size() >= most_kept) {
    std::erase_if(seatings_, [](const auto& kept) { return kept.second.use_count() == 1; });
  }
  auto made = std::make_shared<Seating>(place_ranks(job_.topology, hosts), rank, always_);
  seatings_.emplace(std::pair(hosts, rank), made);
  return made;
}

std::optional<std::vector<NodeIndex>> World::hosts_of(MPI_Comm comm) const {
  int size = 0;
  mpi::check_mpi(PMPI_Comm_size(comm, &size));
  std::vector<int> ranks(size);
  std::vector<int> in_world(size);
  std::iota(ranks.begin(), ranks.end(), 0);
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Group world = MPI_GROUP_NULL;
  mpi::check_mpi(PMPI_Comm_group(comm, &group));
  mpi::check_mpi(PMPI_Comm_group(MPI_COMM_WORLD, &world));
  mpi::check_mpi(PMPI_Group_translate_ranks(group, size, ranks.data(), world, in_world.data()));
  mpi::check_mpi(PMPI_Group_free(&group));
  mpi::check_mpi(PMPI_Group_free(&world));
  std::vector<NodeIndex> hosts;
  for (const int rank : in_world) {
    if (rank == MPI_UNDEFINED || job_.ranks[rank] == absent) {
      return std::nullopt;
    }
    hosts.push_back(job_.ranks[rank]);
  }
  return hosts;
}

bool on_one_host(const std::vector<NodeIndex>& hosts) {
  return std::adjacent_find(hosts.begin(), hosts.end(), std::not_equal_to()) == hosts.end();
}

}  // namespace topoplan::run::preload
