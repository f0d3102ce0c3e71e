# What the headers need of the CUDA toolkit, for the build tree and for the installed package.
function(weft_use_cuda_toolkit target)
  # Headers only. A program links the runtime through its CUDA sources or CUDA::cudart_static, or else the emulator.
  target_include_directories(${target} SYSTEM INTERFACE "$<BUILD_INTERFACE:${CUDAToolkit_INCLUDE_DIRS}>")
  if(CMAKE_VERSION VERSION_LESS 3.25.2) # the first release that knows nvcc has C++20
    target_compile_options(${target} INTERFACE "$<BUILD_INTERFACE:$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>>")
  else() # CMake refuses the feature in a directory that has not turned CUDA on
    target_compile_features(${target} INTERFACE "$<BUILD_INTERFACE:$<$<BOOL:$<CUDA_COMPILER_ID>>:cuda_std_20>>")
  endif()
endfunction()
