topoplan_add_tests(schedule-tests
  byte_model.cpp
  random_schedules.cpp

  dependencies_test.cpp
  event_queue_test.cpp
  file_test.cpp
  rank_sets_test.cpp
  replay_test.cpp
  simulate_test.cpp
  verify_test.cpp
  view_test.cpp
)
