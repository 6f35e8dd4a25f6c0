topoplan_add_tests(topology_tests
  classify_test.cpp
  cluster_test.cpp
  damage_test.cpp
  hardware_test.cpp
  model_test.cpp
  presets_test.cpp
  query_test.cpp
  runtime_names_test.cpp
  show_test.cpp
  units_test.cpp
)
add_dependencies(topology_tests topoplan-cli)
