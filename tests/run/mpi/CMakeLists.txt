topoplan_add_tests(mpi-host-tests hosts_test.cpp)

if(TOPOPLAN_MPI_FOUND)
  add_executable(execute-mpi-tests executor_test.cpp)
  target_link_libraries(execute-mpi-tests PRIVATE execute-test-support topoplan::mpi)
  set_target_properties(execute-mpi-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  foreach(ranks 1 2 5)
    topoplan_add_mpi_test(NAME MpiExecutor.Ranks${ranks} RANKS ${ranks} COMMAND $<TARGET_FILE:execute-mpi-tests>)
  endforeach()

  add_executable(mpi-library-tests library_test.cpp)
  target_link_libraries(mpi-library-tests PRIVATE test-support topoplan-mpi-core)
  topoplan_add_mpi_test(NAME ClusterLibrary RANKS 5 COMMAND $<TARGET_FILE:mpi-library-tests>)

  # These start the launcher themselves.
  add_executable(mpi-command-tests commands_test.cpp)
  target_link_libraries(mpi-command-tests PRIVATE test-support nlohmann_json::nlohmann_json)
  target_compile_definitions(mpi-command-tests PRIVATE TOPOPLAN_MPIEXEC="${MPIEXEC_EXECUTABLE}")
  add_test(NAME MpiCommands COMMAND mpi-command-tests)
  set_tests_properties(MpiCommands PROPERTIES
    ENVIRONMENT "${TOPOPLAN_MPI_TEST_ENVIRONMENT};MPIEXEC_TIMEOUT=60"
    LABELS mpi
    PROCESSORS 3
    TIMEOUT 600
  )

  set_target_properties(mpi-library-tests mpi-command-tests PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests
  )
endif()
