# The part of a GPU back end that needs no GPU toolkit.
add_library(topoplan-gpu STATIC
  fuse.cpp
  join_programs.cpp
  measured_topology.cpp
  seating.cpp
  trial_data.cpp
  work_graph.cpp
)
target_include_directories(topoplan-gpu PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(topoplan-gpu PUBLIC topoplan fmt::fmt)
