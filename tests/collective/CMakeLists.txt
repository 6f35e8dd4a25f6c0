topoplan_add_tests(collective-tests
  checks.cpp
  random_cluster.cpp

  algorithms_test.cpp
  bounds_test.cpp
  cluster_test.cpp
  planner_test.cpp
  quality_test.cpp
  scale_test.cpp
)
