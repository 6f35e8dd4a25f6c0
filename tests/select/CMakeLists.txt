topoplan_add_tests(select-tests
  allocation_test.cpp
  command_test.cpp
  plans_test.cpp
  rules_test.cpp
)
add_dependencies(select-tests topoplan-cli)
