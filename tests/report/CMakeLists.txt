topoplan_add_tests(report-tests report_test.cpp)
add_dependencies(report-tests topoplan-cli)

find_program(TOPOPLAN_PYTHON3 python3)
if(TOPOPLAN_PYTHON3)
  add_test(NAME Report.InChromium
    COMMAND ${TOPOPLAN_PYTHON3} -B ${CMAKE_CURRENT_SOURCE_DIR}/page_test.py $<TARGET_FILE:topoplan-cli>)
  set_tests_properties(Report.InChromium PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
endif()
