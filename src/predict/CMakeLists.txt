target_sources(topoplan PRIVATE
  generation.cpp
  host_rates.cpp
  island_rates.cpp
  layers.cpp
  max_flow.cpp
  model.cpp
  names.cpp
  predictor.cpp
  summary.cpp
  switch_rates.cpp
)
