topoplan_add_tests(predict-tests command_test.cpp predict_test.cpp published_test.cpp summary_test.cpp)
add_dependencies(predict-tests topoplan-cli)
