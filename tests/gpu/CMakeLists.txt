topoplan_add_tests(gpu-tests
  measured_topology_test.cpp
  seating_test.cpp
  trial_data_test.cpp
  work_graph_test.cpp
)
target_link_libraries(gpu-tests PRIVATE execute-test-support topoplan-gpu)
