# What every back end shares.
target_sources(topoplan PRIVATE
  agenda.cpp
  cells.cpp
  combine.cpp
  lower.cpp
  program_builder.cpp
  role.cpp
)
set_source_files_properties(combine.cpp TARGET_DIRECTORY topoplan PROPERTIES
  COMPILE_OPTIONS "-fopenmp-simd;-fno-trapping-math"
)

if(TOPOPLAN_MPI_FOUND)
  add_library(topoplan-mpi-core STATIC
    mpi_check.cpp
    mpi_executor.cpp
  )
  add_library(topoplan::mpi ALIAS topoplan-mpi-core)
  set_target_properties(topoplan-mpi-core PROPERTIES EXPORT_NAME mpi)
  target_include_directories(topoplan-mpi-core PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(topoplan-mpi-core PUBLIC topoplan MPI::MPI_CXX PRIVATE fmt::fmt)
endif()
