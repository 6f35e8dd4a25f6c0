add_executable(fit-prediction EXCLUDE_FROM_ALL fit.cpp main.cpp parameters.cpp)
target_include_directories(fit-prediction PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fit-prediction PRIVATE topoplan fmt::fmt)
