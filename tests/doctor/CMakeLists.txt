topoplan_add_tests(doctor-tests
  acs_test.cpp
  command_test.cpp
  faults_test.cpp
  gaps_test.cpp
  healthy_test.cpp
  reports_test.cpp
)
add_dependencies(doctor-tests topoplan-cli)
