# The command, the library, its headers, and the files that find_package(topoplan) reads.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS topoplan-cli)
install(TARGETS topoplan-tuner LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(TARGETS topoplan EXPORT topoplan-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/topoplan TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/topoplan)
# Until 1.0, a minor version may change the interface.
write_basic_package_version_file(topoplan-config-version.cmake COMPATIBILITY SameMinorVersion)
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
