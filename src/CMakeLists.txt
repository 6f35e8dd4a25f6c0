# The library is every part up to run/, and of that only what needs neither MPI nor CUDA.
topoplan_glob(sources base model read plan advise write run/execute)
add_library(topoplan STATIC ${sources} run/mpi/hosts.cpp)
add_library(topoplan::topoplan ALIAS topoplan)
target_compile_features(topoplan PUBLIC cxx_std_20)
target_include_directories(topoplan PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE .)
target_link_libraries(topoplan PRIVATE
  fmt::fmt pugixml::pugixml ${YAML_CPP_LIBRARIES} ZLIB::ZLIB topoplan::clp topoplan::graphviz topoplan::hwloc
  ${CMAKE_DL_LIBS}
)
set_source_files_properties(run/execute/combine.cpp PROPERTIES COMPILE_OPTIONS "-fopenmp-simd;-fno-trapping-math")
set_source_files_properties(write/report/report.cpp PROPERTIES COMPILE_DEFINITIONS TOPOPLAN_VERSION="${PROJECT_VERSION}")

if(TOPOPLAN_MPI_FOUND)
  topoplan_glob(sources run/mpi)
  list(FILTER sources EXCLUDE REGEX "/hosts[.]cpp$")
  add_library(topoplan-mpi-core STATIC ${sources})
  add_library(topoplan::mpi ALIAS topoplan-mpi-core)
  set_target_properties(topoplan-mpi-core PROPERTIES EXPORT_NAME mpi)
  target_include_directories(topoplan-mpi-core PRIVATE .)
  target_link_libraries(topoplan-mpi-core PUBLIC topoplan MPI::MPI_CXX PRIVATE fmt::fmt)
  add_subdirectory(run/preload)
endif()

# The part of a GPU back end that needs no GPU toolkit.
topoplan_glob(sources run/gpu)
add_library(topoplan-gpu STATIC ${sources})
target_include_directories(topoplan-gpu PUBLIC .)
target_link_libraries(topoplan-gpu PUBLIC topoplan fmt::fmt)
if(TOPOPLAN_CUDA_FOUND)
  add_subdirectory(run/cuda)
endif()

add_subdirectory(run/tuner)
add_subdirectory(cli)
