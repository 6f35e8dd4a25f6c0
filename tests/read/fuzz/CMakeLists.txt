topoplan_add_tests(fuzz-tests seeds_test.cpp target.cpp)

option(TOPOPLAN_FUZZ "Add the libFuzzer program, which needs clang; see tests/read/fuzz/run" OFF)
if(TOPOPLAN_FUZZ)
  # The readers and what they call. The planners would treble the build.
  get_target_property(sources topoplan SOURCES)
  set(parts base/ model/ read/ plan/mesh/ plan/schedule/ plan/placement/parallel advise/select/execution_plans
    "write/mscclpp/(check_form|interpreter|machine|memory|program|read_program|unroll|verify)"
  )
  list(JOIN parts "|" parts)
  list(FILTER sources INCLUDE REGEX "/src/(${parts})")
  add_library(fuzzed STATIC ${sources})
  target_compile_features(fuzzed PUBLIC cxx_std_20)
  target_include_directories(fuzzed PUBLIC $<TARGET_PROPERTY:topoplan,INCLUDE_DIRECTORIES>)
  target_compile_definitions(fuzzed PUBLIC _GLIBCXX_ASSERTIONS $<TARGET_PROPERTY:topoplan,COMPILE_DEFINITIONS>)
  get_target_property(libraries topoplan LINK_LIBRARIES)
  target_link_libraries(fuzzed PUBLIC ${libraries})
  target_compile_options(fuzzed PUBLIC
    -O1 -gline-tables-only -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
  )

  add_executable(fuzz-readers target.cpp)
  target_include_directories(fuzz-readers PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(fuzz-readers PRIVATE fuzzed)
  target_link_options(fuzz-readers PRIVATE -fsanitize=fuzzer,address,undefined)
endif()
