target_sources(topoplan PRIVATE
  arborescence.cpp
  cheap_trees.cpp
  cuts.cpp
  disjoint_trees.cpp
  network.cpp
  pull_flow.cpp
  rings.cpp
  router.cpp
  sound_ranks.cpp
  structure.cpp
  symmetry.cpp
  tiers.cpp
  tree.cpp
)
