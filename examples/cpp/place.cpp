// Places a training job on a cluster, and prints what each host's launcher should set.
#include <topoplan/cluster.hpp>
#include <topoplan/io.hpp>
#include <topoplan/launch.hpp>
#include <topoplan/parallel.hpp>
#include <topoplan/place.hpp>

#include <iostream>

int main() {
  using namespace topoplan;
  const Topology cluster = replicate(load("dgx1-v100"), 4);
  const Placement placement = place(cluster, training_traffic({.tp = 2, .dp = 4, .pp = 4}));
  if (placement.busiest && placement.naive_busiest) {
    std::cout << "the busiest link takes " << to_string(placement.busiest->time) << ", against "
              << to_string(placement.naive_busiest->time) << " in the naive order\n";
  }

  const Launch launch(cluster, placement.devices);
  for (const Launch::Host& host : launch.hosts()) {
    std::cout << host.name << ": " << host.visible_devices << '\n';
  }
}
