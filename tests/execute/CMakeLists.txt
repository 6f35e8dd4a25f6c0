add_library(execute-test-support STATIC cases.cpp rehearsal.cpp)
target_link_libraries(execute-test-support PUBLIC test-support)

topoplan_add_tests(execute-tests combine_test.cpp program_test.cpp)
target_link_libraries(execute-tests PRIVATE execute-test-support)

if(TOPOPLAN_MPI_FOUND)
  add_executable(execute-mpi-tests mpi_executor_test.cpp)
  target_link_libraries(execute-mpi-tests PRIVATE execute-test-support topoplan::mpi)
  set_target_properties(execute-mpi-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  foreach(ranks 1 2 5)
    topoplan_add_mpi_test(NAME MpiExecutor.Ranks${ranks} RANKS ${ranks} COMMAND $<TARGET_FILE:execute-mpi-tests>)
  endforeach()

  # The network benchmark builds this itself. It is here so that the compiler's warnings and the linter see it.
  add_executable(time-mpi ${PROJECT_SOURCE_DIR}/bench/network/time_mpi.cpp)
  target_link_libraries(time-mpi PRIVATE topoplan::mpi)
  set_target_properties(time-mpi PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endif()
