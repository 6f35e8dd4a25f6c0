# The launch files under real launchers. Each test skips itself, with the reason, where it cannot run.
function(add_launcher_test name script)
  add_test(NAME Launchers.${name}
    COMMAND ${TOPOPLAN_PYTHON3} ${CMAKE_CURRENT_SOURCE_DIR}/${script} $<TARGET_FILE:topoplan-cli> ${ARGN}
  )
  # Not the other MPI tests' environment, which turns binding off.
  set(environment
    OMPI_ALLOW_RUN_AS_ROOT=1
    OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    OMPI_MCA_pml=ob1
    OMPI_MCA_btl=tcp,self
    OMPI_MCA_btl_tcp_if_include=lo
    OMPI_MCA_oob_tcp_if_include=lo
  )
  set_tests_properties(Launchers.${name} PROPERTIES ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77 TIMEOUT 600)
endfunction()

if(TOPOPLAN_MPI_FOUND)
  add_launcher_test(Slurm under_slurm.py ${MPIEXEC_EXECUTABLE})
  add_launcher_test(RankFile rank_file.py ${MPIEXEC_EXECUTABLE})
else()
  add_launcher_test(Slurm under_slurm.py)
endif()
