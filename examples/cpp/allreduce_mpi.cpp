// Runs a planned allreduce over MPI. Usage: mpirun example-allreduce_mpi [TOPOLOGY], with a device for each rank.
#include <topoplan/execute_mpi.hpp>
#include <topoplan/io.hpp>
#include <topoplan/plan.hpp>

#include <iostream>
#include <vector>

int main(int argc, char** argv) {
  using namespace topoplan;
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  // Every rank arrives at the same plan by itself.
  const Topology topology = load(argc > 1 ? argv[1] : "ring:16");
  std::vector<NodeIndex> devices = topology.default_ranks();
  devices.resize(ranks);
  const std::vector<int> input(1'000'000, rank + 1);
  const Plan best = plan(topology, {.collective = Collective::allreduce,
                                    .size = Bytes(input.size() * sizeof(int)),
                                    .ranks = devices,
                                    .aggregation = false,
                                    .profile = Profile::mpi});

  std::vector<int> output(input.size());
  MPI_Comm own = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &own);
  Executor(best.schedule_for(rank), own).run(input.data(), output.data(), ElementType::int32, Reduction::sum);
  MPI_Comm_free(&own);
  MPI_Finalize();

  const bool right = output == std::vector<int>(input.size(), ranks * (ranks + 1) / 2);
  std::cout << "rank " << rank << ", " << best.algorithm << (right ? ": every sum is right\n" : ": wrong sums\n");
  return right ? 0 : 1;
}
