target_sources(topoplan PRIVATE
  collective.cpp
  contract.cpp
  dependencies.cpp
  marks.cpp
  proof.cpp
  rank_sets.cpp
  read_schedule.cpp
  route_check.cpp
  simulate.cpp
  verify.cpp
  view.cpp
  write_schedule.cpp
)
