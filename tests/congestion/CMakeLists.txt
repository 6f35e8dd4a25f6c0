topoplan_add_tests(congestion-tests
  every_tree.cpp
  solver_test.cpp
  tree_packing_test.cpp
)
target_link_libraries(congestion-tests PRIVATE topoplan::clp)
