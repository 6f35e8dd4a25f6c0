target_sources(topoplan PRIVATE
  markup.cpp
  picture.cpp
  trace.cpp
)
target_link_libraries(topoplan PRIVATE topoplan::graphviz)
