target_sources(topoplan PRIVATE
  load.cpp
  timing.cpp
  transfers.cpp
)
