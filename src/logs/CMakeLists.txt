target_sources(topoplan PRIVATE
  benchmark_log.cpp
  log_job.cpp
  log_line.cpp
  logged_facts.cpp
  result_table.cpp
)
