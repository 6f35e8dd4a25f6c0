target_sources(topoplan PRIVATE
  acs.cpp
  anatomy.cpp
  choice.cpp
  costs.cpp
  doctor.cpp
  link_counts.cpp
  link_rates.cpp
  link_states.cpp
  log_checks.cpp
  log_messages.cpp
  merge.cpp
  models.cpp
  network.cpp
  nics.cpp
  pcie.cpp
)
