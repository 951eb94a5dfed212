find_package(Boost CONFIG REQUIRED COMPONENTS context)

add_library(infogeo_emulator SHARED
  control.cpp
  device/block.cpp
  device/failure.cpp
  device/fibre.cpp
  device/grid.cpp
  device/kernel_info.cpp
  device/load_counter.cpp
  device/memory.cpp
  device/race_detector.cpp
  runtime/call.cpp
  runtime/device_calls.cpp
  runtime/graph_calls.cpp
  runtime/launch.cpp
  runtime/memory_calls.cpp
  runtime/pinned_memory.cpp
  runtime/stream_calls.cpp
  runtime/streams.cpp)
target_include_directories(infogeo_emulator SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_compile_options(infogeo_emulator PRIVATE -fno-semantic-interposition -fno-plt)
target_link_libraries(infogeo_emulator PRIVATE Boost::context)
# Its fault handler outlives the module that loaded it, so it is never unloaded.
target_link_options(infogeo_emulator PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic-functions)

include(CheckCXXSourceRuns)
check_cxx_source_runs([[int main() { return __builtin_cpu_supports("fma") ? 0 : 1; }]] INFOGEO_HOST_HAS_FMA)

# Adds CUDA sources to `target`, compiled by the host compiler for the emulator.
# A directory compiles a file in one language only, so nvcc's copy must belong to another directory.
function(infogeo_add_emulated_sources target)
  set(options -include ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/shim/shim.hpp -Wno-unknown-pragmas -fno-strict-aliasing)
  set(definitions INFOGEO_EMULATED)

  # nvcc fuses multiply-adds. GCC does from -O2 on, so the sanitizers' build is the one that does not.
  list(APPEND options -ffp-contract=fast $<$<BOOL:${INFOGEO_HOST_HAS_FMA}>:-mfma>)

  # These flags make GCC call the race detector before each store. AddressSanitizer needs the same hooks.
  string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU
     AND NOT "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}}" MATCHES "-fsanitize=")
    list(APPEND options -fsanitize=kernel-address --param=asan-instrument-reads=0 -fno-plt
                        -Wno-unused-command-line-argument) # clang-tidy does not know --param
    list(APPEND definitions INFOGEO_EMULATOR_DETECTS_RACES)
  endif()

  target_sources(${target} PRIVATE ${ARGN})
  set_source_files_properties(${ARGN} TARGET_DIRECTORY ${target} PROPERTIES LANGUAGE CXX)
  target_compile_options(${target} PRIVATE ${options})
  target_compile_definitions(${target} PRIVATE ${definitions})
  target_include_directories(${target} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(${target} PRIVATE infogeo_emulator)
endfunction()

# Makes one of `target`'s emulated sources report its loads too, where it reports its stores. Sets `result` to 0 or 1.
function(infogeo_count_loads target source result)
  get_target_property(definitions ${target} COMPILE_DEFINITIONS)
  set(${result} 0 PARENT_SCOPE)
  if(INFOGEO_EMULATOR_DETECTS_RACES IN_LIST definitions)
    set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES COMPILE_OPTIONS --param=asan-instrument-reads=1)
    set(${result} 1 PARENT_SCOPE)
  endif()
endfunction()

add_subdirectory(libraries)
add_subdirectory(tests)

# Proof that the test kernels are real CUDA.
add_library(emulator_kernels_by_nvcc OBJECT tests/kernels.cu tests/module.cu)
