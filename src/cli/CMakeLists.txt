topoplan_find_package(CLI11 2.1 libcli11-dev)

# What both programs use.
add_library(topoplan-cli-common STATIC
  command.cpp
  json.cpp
  mpi_commands.cpp
  mscclpp_export.cpp
  output.cpp
  parser.cpp
  progress.cpp
  sizes.cpp
  topology_arguments.cpp
)
target_include_directories(topoplan-cli-common PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(topoplan-cli-common PUBLIC topoplan fmt::fmt PRIVATE CLI11::CLI11)

add_executable(topoplan-cli
  main.cpp

  doctor.cpp
  doctor_log.cpp
  export.cpp
  mesh.cpp
  path.cpp
  place.cpp
  place_report.cpp
  pick.cpp
  plan.cpp
  plan_report.cpp
  predict.cpp
  report.cpp
  ring.cpp
  select.cpp
  show.cpp
  tree.cpp
  transfers.cpp
  verify.cpp
)
set_target_properties(topoplan-cli PROPERTIES OUTPUT_NAME topoplan)
target_link_libraries(topoplan-cli PRIVATE topoplan-cli-common)
# The parser runs once, and optimising CLI11 would take longer than compiling most of the library.
set_source_files_properties(parser.cpp PROPERTIES
  COMPILE_DEFINITIONS TOPOPLAN_VERSION="${PROJECT_VERSION}"
  COMPILE_OPTIONS -O0
)

if(TOPOPLAN_MPI_FOUND)
  add_executable(topoplan-mpi-cli
    mpi/cluster.cpp
    mpi/main.cpp
    mpi/measure.cpp
    mpi/run.cpp
    mpi/workload.cpp
  )
  set_target_properties(topoplan-mpi-cli PROPERTIES OUTPUT_NAME topoplan-mpi)
  target_link_libraries(topoplan-mpi-cli PRIVATE topoplan-cli-common topoplan-mpi-core)
  add_dependencies(topoplan-cli topoplan-mpi-cli)
endif()
