topoplan_add_tests(cli-tests
  export_test.cpp
  output_test.cpp
  place_test.cpp
  plan_test.cpp
  progress_test.cpp
  usage_test.cpp
  verify_test.cpp
)
add_dependencies(cli-tests topoplan-cli)
target_link_libraries(cli-tests PRIVATE nlohmann_json::nlohmann_json)
