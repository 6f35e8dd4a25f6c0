topoplan_find_package(GTest 1.11 libgtest-dev)
include(GoogleTest)

add_library(test-support STATIC support/random_fabric.cpp support/run.cpp support/scratch.cpp)
target_include_directories(test-support PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(test-support PUBLIC topoplan fmt::fmt GTest::gtest_main)
target_compile_definitions(test-support PUBLIC
  TOPOPLAN_COMMAND="$<TARGET_FILE:topoplan-cli>"
  TOPOPLAN_SHARED_DIR="${TOPOPLAN_SHARED_DIR}"
  TOPOPLAN_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}"
)
# Tests spend their time in the library, so optimising them would only slow the build.
target_compile_options(test-support PUBLIC -O0)

# One program for each layer, which may include that layer's private headers.
function(topoplan_add_tests name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE test-support)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 300)
endfunction()

foreach(layer topology formats discover mesh graph congestion routes schedule collective placement transfers pick predict doctor mscclpp select tuner logs configure picture report execute gpu cuda mpi preload cli launch fuzz)
  add_subdirectory(${layer})
endforeach()
