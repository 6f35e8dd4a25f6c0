target_sources(topoplan PRIVATE
  activity.cpp
  bandwidth.cpp
  chart.cpp
  findings.cpp
  heat_map.cpp
  html.cpp
  machine.cpp
  matrix.cpp
  report.cpp
  study.cpp
  style.cpp
  timeline.cpp
  verdict.cpp
)
set_source_files_properties(report.cpp TARGET_DIRECTORY topoplan PROPERTIES
  COMPILE_DEFINITIONS TOPOPLAN_VERSION="${PROJECT_VERSION}"
)
