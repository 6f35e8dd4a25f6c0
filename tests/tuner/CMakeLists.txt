topoplan_add_tests(tuner-tests tuner_test.cpp)
add_dependencies(tuner-tests topoplan-cli topoplan-tuner)
target_link_libraries(tuner-tests PRIVATE ${CMAKE_DL_LIBS})
set_source_files_properties(tuner_test.cpp PROPERTIES
  COMPILE_DEFINITIONS "TOPOPLAN_TUNER=\"$<TARGET_FILE:topoplan-tuner>\";TOPOPLAN_NM=\"${CMAKE_NM}\""
)
