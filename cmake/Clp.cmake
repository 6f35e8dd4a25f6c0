# Defines topoplan::clp and topoplan_clp_FOUND, for the build and for the installed package.
# pkg-config will not do: Debian's entry lists libraries that topoplan never calls, and conda-forge's omits CoinUtils.

find_library(TOPOPLAN_CLP_LIBRARY Clp)
find_library(TOPOPLAN_COINUTILS_LIBRARY CoinUtils)
# A conda environment's library must not be paired with the system's headers.
cmake_path(GET TOPOPLAN_CLP_LIBRARY PARENT_PATH topoplan_clp_folder)
find_path(TOPOPLAN_CLP_INCLUDE_DIR ClpSimplex.hpp HINTS ${topoplan_clp_folder}/../include PATH_SUFFIXES coin coin-or)

set(topoplan_clp_FOUND FALSE)
if(TOPOPLAN_CLP_INCLUDE_DIR AND TOPOPLAN_CLP_LIBRARY AND TOPOPLAN_COINUTILS_LIBRARY)
  set(topoplan_clp_FOUND TRUE)
endif()

if(topoplan_clp_FOUND AND NOT TARGET topoplan::clp)
  add_library(topoplan::clp INTERFACE IMPORTED)
  set_target_properties(topoplan::clp PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${TOPOPLAN_CLP_INCLUDE_DIR}"
    INTERFACE_LINK_LIBRARIES "${TOPOPLAN_CLP_LIBRARY};${TOPOPLAN_COINUTILS_LIBRARY}"
  )
endif()
