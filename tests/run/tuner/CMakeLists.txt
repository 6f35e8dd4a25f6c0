topoplan_add_tests(tuner-tests tuner_test.cpp)
add_dependencies(tuner-tests topoplan-cli topoplan-tuner)
target_link_libraries(tuner-tests PRIVATE ${CMAKE_DL_LIBS})

# Two have the names that NCCL looks for by default, so they stay off every search path.
function(add_stand_in name newest)
  add_library(${name} SHARED stand_in.cpp)
  target_compile_definitions(${name} PRIVATE NEWEST=${newest})
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/stand-ins)
  add_dependencies(tuner-tests ${name})
endfunction()
add_stand_in(nccl-net-old 2)
add_stand_in(nccl-tuner 3)
add_stand_in(nccl-net 6)

set_source_files_properties(tuner_test.cpp PROPERTIES
  COMPILE_DEFINITIONS "TOPOPLAN_TUNER=\"$<TARGET_FILE:topoplan-tuner>\";TOPOPLAN_NM=\"${CMAKE_NM}\""
)
set_property(SOURCE tuner_test.cpp APPEND PROPERTY COMPILE_DEFINITIONS
  TOPOPLAN_STAND_INS="${CMAKE_CURRENT_BINARY_DIR}/stand-ins/"
)
