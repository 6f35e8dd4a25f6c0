// Plans an allreduce on four copies of a box, and proves the schedule right. Usage: example-plan [TOPOLOGY]
#include <topoplan/cluster.hpp>
#include <topoplan/io.hpp>
#include <topoplan/plan.hpp>

#include <cmath>
#include <iostream>

int main(int argc, char** argv) try {
  using namespace topoplan;
  const Topology cluster = replicate(load(argc > 1 ? argv[1] : "dgx-h100"), 4);
  const Plan best = plan(cluster, {.collective = Collective::allreduce, .size = 1_GiB});
  std::cout << best.algorithm << ": " << to_string(Duration(best.expected_seconds)) << " expected, "
            << std::floor(100 * best.limit_seconds / best.expected_seconds) << "% of the limit\n"
            << "bottleneck: " << best.bottleneck_reason << '\n';

  const Verdict verdict = verify(cluster, best.schedule());
  std::cout << (verdict.valid ? "the schedule is valid" : verdict.fault) << '\n';
  return verdict.valid ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
