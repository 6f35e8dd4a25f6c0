topoplan_add_tests(mscclpp-tests
  trial_run.cpp

  export_test.cpp
  verify_test.cpp
)
add_dependencies(mscclpp-tests topoplan-cli)
target_link_libraries(mscclpp-tests PRIVATE nlohmann_json::nlohmann_json)
