# Sets INFOGEO_HAS_CUDA, and turns the CUDA language on when there is a toolkit recent enough for C++20.

set(INFOGEO_HAS_CUDA OFF)
if(INFOGEO_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    enable_language(CUDA)
    if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12.0)
      set(INFOGEO_HAS_CUDA ON)
    endif()
  endif()
endif()
if(NOT INFOGEO_HAS_CUDA)
  message(STATUS "Building the CPU back end alone (the CUDA module needs nvcc 12.4 or newer on PATH)")
  return()
endif()

# Left to itself, the search may take the runtime of another toolkit on the same machine.
find_library(CUDA_cudart_static_LIBRARY cudart_static PATHS ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES} NO_DEFAULT_PATH)
find_package(CUDAToolkit REQUIRED)
# CMake 3.25.1 does not know that nvcc takes C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA_STANDARD 20)

set(device_flags --expt-relaxed-constexpr)
if(INFOGEO_WERROR) # spills differ between toolkits, so they must not stop a user's build
  set(no_spills -Xptxas=--warn-on-spills,--warn-on-local-memory-usage,--warning-as-error)
  list(APPEND device_flags --Werror=all-warnings "$<$<NOT:$<BOOL:$<TARGET_PROPERTY:INFOGEO_MAY_SPILL>>>:${no_spills}>")
endif()
# This shrinks the module to a fifth. Older drivers, which older toolkits allow, could not unpack it.
if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 13.0)
  list(APPEND device_flags -Xfatbin=-compress-all --compress-mode=size)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:${device_flags}>")
