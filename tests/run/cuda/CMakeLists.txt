# The tests that need a GPU. They run twice: on the machine's own, or skipped, and on the stand-in.
add_library(cuda-device-tests OBJECT graph_test.cpp kernel_test.cpp)
target_link_libraries(cuda-device-tests PUBLIC execute-test-support topoplan-cuda)

topoplan_add_tests(cuda-tests machine_test.cpp)
target_link_libraries(cuda-tests PRIVATE cuda-device-tests topoplan-cuda-runtime)
target_compile_definitions(cuda-tests PRIVATE TOPOPLAN_TUNER="$<TARGET_FILE:topoplan-tuner>")
add_dependencies(cuda-tests topoplan-tuner)

add_library(fake-cuda-runtime OBJECT fake_kernels.cpp fake_runtime.cpp)
target_include_directories(fake-cuda-runtime PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(fake-cuda-runtime PUBLIC topoplan-cuda)
target_compile_options(fake-cuda-runtime PRIVATE -fno-strict-aliasing)
if(CMAKE_CXX_FLAGS_DEBUG MATCHES "-fsanitize")
  # A GPU faults on a misaligned vector, where the host may not.
  target_compile_options(fake-cuda-runtime PRIVATE -fsanitize=alignment)
endif()

# Programs link it, so it is what the name libnccl.so.2 opens even on a machine that has the real one.
add_library(fake-nccl SHARED fake_nccl.cpp)
target_compile_features(fake-nccl PRIVATE cxx_std_20)
target_include_directories(fake-nccl SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_options(fake-nccl INTERFACE LINKER:--no-as-needed)
set_target_properties(fake-nccl PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
  OUTPUT_NAME nccl
  SOVERSION 2
)

add_executable(topoplan-on-fake-gpus)
target_link_libraries(topoplan-on-fake-gpus PRIVATE topoplan-commands topoplan-cli-cuda fake-cuda-runtime fake-nccl)

add_executable(fake-cuda-tests check_test.cpp command_test.cpp)
target_link_libraries(fake-cuda-tests PRIVATE cuda-device-tests fake-cuda-runtime fake-nccl nlohmann_json::nlohmann_json)
target_compile_definitions(fake-cuda-tests PRIVATE TOPOPLAN_ON_FAKE_GPUS="$<TARGET_FILE:topoplan-on-fake-gpus>")
add_dependencies(fake-cuda-tests topoplan-cli topoplan-on-fake-gpus)
set_target_properties(fake-cuda-tests topoplan-on-fake-gpus PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests
)
gtest_discover_tests(fake-cuda-tests TEST_PREFIX StandIn. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
  PROPERTIES TIMEOUT 300
)

find_path(TOPOPLAN_NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS} DOC "To check our declarations against")
if(TOPOPLAN_NCCL_INCLUDE_DIR)
  target_sources(cuda-tests PRIVATE nccl_header_check.cpp)
  target_include_directories(cuda-tests SYSTEM PRIVATE ${TOPOPLAN_NCCL_INCLUDE_DIR})
endif()
