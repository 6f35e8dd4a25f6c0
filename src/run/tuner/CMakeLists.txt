# NCCL loads this into every rank of a job, so it links nothing of the planner's.
add_library(topoplan-tuner MODULE displaced.cpp plugin.cpp ../../base/lines.cpp ../../read/formats/tuner_table.cpp)
target_compile_features(topoplan-tuner PRIVATE cxx_std_20)
target_include_directories(topoplan-tuner PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(topoplan-tuner PRIVATE ${CMAKE_DL_LIBS})
target_link_options(topoplan-tuner PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(topoplan-tuner PROPERTIES
  OUTPUT_NAME nccl-tuner-topoplan
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map
)
