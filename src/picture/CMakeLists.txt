target_sources(topoplan PRIVATE
  dot.cpp
  fabric_panels.cpp
  folding.cpp
  graphviz.cpp
  labels.cpp
  layout.cpp
  link_sorts.cpp
  markup.cpp
  picture.cpp
  rows.cpp
  structure_panel.cpp
  style.cpp
  subject.cpp
  svg.cpp
  trace.cpp
)
target_link_libraries(topoplan PRIVATE topoplan::graphviz)
