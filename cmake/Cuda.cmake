# CUDA is optional: without a working nvcc, everything but `--backend cuda` is built. Sets TOPOPLAN_CUDA_FOUND.
# To choose a toolkit: -DCUDAToolkit_ROOT=FOLDER. For other GPUs than the default: -DCMAKE_CUDA_ARCHITECTURES=75.

option(TOPOPLAN_CUDA "Build the CUDA back end, if nvcc is found" ON)

set(TOPOPLAN_CUDA_FOUND FALSE)
if(TOPOPLAN_CUDA)
  find_package(CUDAToolkit 11.8 QUIET)
  if(CUDAToolkit_FOUND)
    # This also finds an nvcc in /usr/local/cuda that is not on PATH, and passes over one that rejects the compiler.
    set(ENV{CUDACXX} ${CUDAToolkit_NVCC_EXECUTABLE})
    include(CheckLanguage)
    check_language(CUDA)
  endif()
  if(CUDAToolkit_FOUND AND CMAKE_CUDA_COMPILER)
    # The newest is also kept as PTX, which the driver compiles for later GPUs.
    set(architectures 80-real 90-real 100)
    if(CUDAToolkit_VERSION VERSION_LESS 12.8)
      set(architectures 80-real 90)
    endif()
    set(CMAKE_CUDA_ARCHITECTURES "${architectures}" CACHE STRING "The GPUs to compile kernels for")
    enable_language(CUDA)
    set(TOPOPLAN_CUDA_FOUND TRUE)
  else()
    message(NOTICE "Building without CUDA. For it, put on PATH an nvcc of 11.8 or later that accepts this compiler.")
  endif()
endif()
