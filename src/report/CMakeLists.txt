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
