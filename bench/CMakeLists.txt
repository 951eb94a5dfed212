find_package(benchmark CONFIG REQUIRED)

add_executable(kernel_bench distribution_kernels.cpp kernels.cpp shape_kernels.cpp spd_kernels.cpp test_function_kernels.cpp topic_kernels.cpp)
target_link_libraries(kernel_bench PRIVATE infogeo_kernels benchmark::benchmark)

add_executable(call_overhead call_overhead.cpp)
target_link_libraries(call_overhead PRIVATE infogeo_session)

find_package(Eigen3 CONFIG REQUIRED)
add_executable(eigen_bench EXCLUDE_FROM_ALL eigen_loops.cpp)
target_link_libraries(eigen_bench PRIVATE Eigen3::Eigen benchmark::benchmark)
target_compile_options(eigen_bench PRIVATE -O3 -march=native -ffp-contract=fast -w) # g++ 12 warns of its own AVX-512 headers

if(NOT INFOGEO_HAS_CUDA)
  return()
endif()
add_executable(hot_kernels hot_kernels.cpp)
target_link_libraries(hot_kernels PRIVATE infogeo_kernels)

add_library(library_cases OBJECT cuda_libraries.cpp ../kernels/cuda/libraries.cpp ../kernels/cuda/toolkit.cpp)
target_include_directories(library_cases SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(library_cases PUBLIC infogeo_kernels benchmark::benchmark)
add_executable(library_bench)
target_link_libraries(library_bench PRIVATE library_cases CUDA::cudart_static)

if(INFOGEO_TESTS)
  add_executable(library_bench_emulated)
  target_link_libraries(library_bench_emulated PRIVATE library_cases infogeo_emulator)
  set_target_properties(library_bench_emulated PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME EmulatedLibraryBench COMMAND library_bench_emulated --benchmark_min_time=0.001)
  set_tests_properties(EmulatedLibraryBench PROPERTIES ENVIRONMENT
    "INFOGEO_CUDA_MODULE=$<TARGET_FILE:infogeo_cuda_emulated>;INFOGEO_CUDA_LIBRARIES=${PROJECT_BINARY_DIR}/tests")
endif()
