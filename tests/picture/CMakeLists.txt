topoplan_add_tests(picture-tests picture_test.cpp)
add_dependencies(picture-tests topoplan-cli)

find_program(TOPOPLAN_PYTHON3 python3)
if(TOPOPLAN_PYTHON3)
  foreach(subject drawing trace)
    add_test(NAME Parsed.${subject} COMMAND ${TOPOPLAN_PYTHON3} -B -m unittest ${subject}_test
      WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(Parsed.${subject} PROPERTIES TIMEOUT 300
      ENVIRONMENT "TOPOPLAN_COMMAND=$<TARGET_FILE:topoplan-cli>;TOPOPLAN_SHARED_DIR=${TOPOPLAN_SHARED_DIR}")
  endforeach()
endif()
