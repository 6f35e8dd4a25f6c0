# The parts that make no MPI call, which tests use directly.
add_library(topoplan-preload-logic STATIC audit.cpp hosts.cpp memory.cpp resize.cpp rival.cpp trial.cpp)
target_include_directories(topoplan-preload-logic PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(topoplan-preload-logic PUBLIC topoplan fmt::fmt PRIVATE ${CMAKE_DL_LIBS})

add_library(topoplan-preload SHARED
  call.cpp
  communicator.cpp
  environment.cpp
  interpose.cpp
  seating.cpp
  traffic.cpp
  world.cpp
)
target_compile_definitions(topoplan-preload PRIVATE TOPOPLAN_VERSION="${PROJECT_VERSION}")
target_link_libraries(topoplan-preload PRIVATE topoplan-preload-logic topoplan::mpi)
target_link_options(topoplan-preload PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(topoplan-preload PROPERTIES
  OUTPUT_NAME topoplan-mpi
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map
)
