topoplan_add_tests(logs-tests diagnosis_test.cpp evidence_test.cpp reader_test.cpp)
add_dependencies(logs-tests topoplan-cli)
