# The Debian package. It holds all that `cmake --install` does, and depends on the shared libraries that those link.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The topoplan developers")
set(CPACK_PACKAGE_DESCRIPTION
  "topoplan finds how GPUs and other accelerators are wired, plans collectives and\nplacements for that wiring, and says why a cluster is slow."
)
set(CPACK_OUTPUT_FILE_PREFIX ${PROJECT_SOURCE_DIR}/dist)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Only programs that link the library need these.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
  "coinor-libclp-dev, libfmt-dev, libgraphviz-dev, libhwloc-dev, libpugixml-dev, libyaml-cpp-dev, pkgconf, zlib1g-dev"
)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
include(CPack)
