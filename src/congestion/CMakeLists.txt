target_sources(topoplan PRIVATE
  column_generation.cpp
  descent.cpp
  master_program.cpp
  problem.cpp
  tree_packing.cpp
)
