# Part of topoplan's tests, and also a project of its own that uses an installed topoplan.
cmake_minimum_required(VERSION 3.25)
project(topoplan-examples LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(topoplan 0.1 REQUIRED OPTIONAL_COMPONENTS mpi)
  enable_testing()
endif()

function(add_example name library expected_output)
  add_executable(example-${name} ${name}.cpp)
  target_link_libraries(example-${name} PRIVATE ${library})
  set_target_properties(example-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  # A pattern alone would make CTest ignore the exit status.
  add_test(NAME Example.${name} COMMAND sh -c "out=$(\"$0\") && echo \"$out\" | grep -E \"$1\""
    $<TARGET_FILE:example-${name}> "${expected_output}"
  )
endfunction()

add_example(plan topoplan::topoplan "expected, [6-9][0-9]% of the limit")
add_example(place topoplan::topoplan "^node[0-9]+: .*CUDA_VISIBLE_DEVICES=")
add_example(diagnose topoplan::topoplan "^fault: .*gpu2")

if(TARGET topoplan::mpi)
  add_example(allreduce_mpi topoplan::mpi "every sum is right")
  # It runs alone here, without a launcher or a network.
  set_tests_properties(Example.allreduce_mpi PROPERTIES TIMEOUT 60 ENVIRONMENT
    "OMPI_MCA_btl=self;OMPI_MCA_pml=ob1;OMPI_MCA_ess_singleton_isolated=1;LSAN_OPTIONS=detect_leaks=0"
  )
endif()
