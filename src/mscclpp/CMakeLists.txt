target_sources(topoplan PRIVATE
  assemble.cpp
  check_form.cpp
  export.cpp
  flows.cpp
  interpreter.cpp
  machine.cpp
  memory.cpp
  program.cpp
  read_program.cpp
  tasks.cpp
  unroll.cpp
  verify.cpp
  write_program.cpp
)
