add_library(infogeo_kernels STATIC
  callers_context.cpp
  core/parallel.cpp
  cpu/blas_setup.cpp
  cpu/ceilings.cpp
  cpu/count_collector.cpp
  cpu/device.cpp
  cpu/distributions.cpp
  cpu/evolution.cpp
  cpu/matrices.cpp
  cpu/network_simd.cpp
  cpu/networks.cpp
  cpu/normal_simd.cpp
  cpu/pair_simd.cpp
  cpu/policies.cpp
  cpu/shapes.cpp
  cpu/spd_lanes.cpp
  cpu/spd_lapack.cpp
  cpu/stick_counter.cpp
  cpu/test_function_simd.cpp
  cpu/test_functions.cpp
  cpu/thin_product.cpp
  cpu/topic_simd.cpp
  cpu/topics.cpp
  cpu/warp_simd.cpp
  cuda_module.cpp
  host_packer.cpp
  test_functions/bbob.cpp
  test_functions/bbob_random.cpp
  test_functions/catalogue.cpp
  test_functions/recipe.cpp)
target_include_directories(infogeo_kernels SYSTEM PRIVATE ${OpenBLAS_INCLUDE_DIRS} ${LAPACK_INCLUDE_DIR})
target_link_libraries(infogeo_kernels
  PUBLIC fmt::fmt PRIVATE hwy::hwy OpenMP::OpenMP_CXX ${OpenBLAS_LIBRARIES} ${CMAKE_DL_LIBS})
# Few targets keep the build short. The scalable ones are left out because vectors are kept in arrays.
target_compile_definitions(infogeo_kernels PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")

# The tests compile the same files for the emulator.
set(INFOGEO_CUDA_SOURCES
  cuda/ceilings.cu
  cuda/device.cu
  cuda/distributions.cu
  cuda/evolution.cu
  cuda/fit_in_registers.cu
  cuda/fit_streaming.cu
  cuda/libraries.cpp
  cuda/matrices.cu
  cuda/module.cu
  cuda/nccl.cpp
  cuda/networks.cu
  cuda/packer.cu
  cuda/policies.cu
  cuda/shapes.cu
  cuda/sort.cu
  cuda/spd_fused.cu
  cuda/spd_library.cu
  cuda/test_functions.cu
  cuda/timeline.cu
  cuda/toolkit.cpp
  cuda/topic_priors.cu
  cuda/topics.cu
  cuda/upload.cu)
list(TRANSFORM INFOGEO_CUDA_SOURCES PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(INFOGEO_CUDA_SOURCES ${INFOGEO_CUDA_SOURCES} PARENT_SCOPE)
if(INFOGEO_HAS_CUDA)
  add_library(infogeo_cuda MODULE ${INFOGEO_CUDA_SOURCES})
  target_link_libraries(infogeo_cuda PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
endif()
