topoplan_add_tests(doctor-tests
  command_test.cpp
)
add_dependencies(doctor-tests topoplan-cli)
