# Defines topoplan::graphviz and topoplan_graphviz_FOUND, for the build and for the installed package.
# The plugins are linked like any library, so that nothing is looked up at run time and a wheel can carry them.

find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(topoplan_graphviz QUIET libgvc>=2.42)
endif()

if(topoplan_graphviz_FOUND AND NOT TARGET topoplan::graphviz)
  set(topoplan_graphviz_plugin_dir ${topoplan_graphviz_LIBDIR}/graphviz)
  set(topoplan_graphviz_plugins dot_layout neato_layout)
  list(TRANSFORM topoplan_graphviz_plugins REPLACE ".+"
    "${topoplan_graphviz_plugin_dir}/libgvplugin_\\0${CMAKE_SHARED_LIBRARY_SUFFIX}"
  )
  add_library(topoplan::graphviz INTERFACE IMPORTED)
  # The plugins' folder is not one that the loader searches, so an installed program needs its path too.
  set_target_properties(topoplan::graphviz PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${topoplan_graphviz_INCLUDE_DIRS}"
    INTERFACE_LINK_LIBRARIES "${topoplan_graphviz_plugins};${topoplan_graphviz_LINK_LIBRARIES}"
    INTERFACE_LINK_OPTIONS "LINKER:-rpath,${topoplan_graphviz_plugin_dir}"
  )
endif()
