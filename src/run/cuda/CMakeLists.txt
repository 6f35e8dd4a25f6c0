# It leaves the runtime and the kernels for a program to link: topoplan-cuda-runtime, or the tests' stand-in.
add_library(topoplan-cuda STATIC graph_executor.cpp nccl.cpp probes.cpp rank_memory.cpp runtime.cpp trial.cpp)
target_include_directories(topoplan-cuda SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(topoplan-cuda PUBLIC topoplan-gpu PRIVATE ${CMAKE_DL_LIBS})

# The static runtime opens the driver when it is first called, so the program starts on any machine.
add_library(topoplan-cuda-runtime OBJECT kernels.cu)
set_target_properties(topoplan-cuda-runtime PROPERTIES CUDA_STANDARD 17 CUDA_RUNTIME_LIBRARY None)
target_include_directories(topoplan-cuda-runtime PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(topoplan-cuda-runtime PUBLIC CUDA::cudart_static)
