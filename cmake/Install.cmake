# The command, the library, its headers, and the files that find_package(topoplan) reads.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS topoplan-cli)
install(TARGETS topoplan-tuner LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(TARGETS topoplan EXPORT topoplan-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/topoplan TYPE INCLUDE)
install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC PATTERN __pycache__ EXCLUDE PATTERN build EXCLUDE)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/topoplan)
write_basic_package_version_file(topoplan-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT topoplan-targets NAMESPACE topoplan:: DESTINATION ${package_dir})
if(TOPOPLAN_MPI_FOUND)
  install(TARGETS topoplan-preload)
  install(TARGETS topoplan-mpi-cli)
  install(TARGETS topoplan-mpi-core EXPORT topoplan-mpi-targets)
  install(EXPORT topoplan-mpi-targets NAMESPACE topoplan:: DESTINATION ${package_dir})
endif()
install(FILES cmake/topoplan-config.cmake cmake/Clp.cmake cmake/Graphviz.cmake cmake/Hwloc.cmake
  ${PROJECT_BINARY_DIR}/topoplan-config-version.cmake
  DESTINATION ${package_dir}
)
