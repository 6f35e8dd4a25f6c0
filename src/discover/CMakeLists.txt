target_sources(topoplan PRIVATE
  amd_gpus.cpp
  host_tree.cpp
  join_hosts.cpp
  local.cpp
  neuron_chips.cpp
  neuron_tool.cpp
  nvidia_gpus.cpp
  nvidia_health.cpp
  survey.cpp
  visible_devices.cpp
)
target_link_libraries(topoplan PRIVATE topoplan::hwloc ${CMAKE_DL_LIBS})
