add_library(infogeo_kernels STATIC
  callers_context.cpp
  core/affinity.cpp
  core/parallel.cpp
  cpu/blas_setup.cpp
  cpu/ceilings.cpp
  cpu/count_cells.cpp
  cpu/count_collector.cpp
  cpu/dense.cpp
  cpu/device.cpp
  cpu/distributions.cpp
  cpu/evolution.cpp
  cpu/matrices.cpp
  cpu/network_simd.cpp
  cpu/networks.cpp
  cpu/normal_simd.cpp
  cpu/pair_simd.cpp
  cpu/policies.cpp
  cpu/postings.cpp
  cpu/sampler.cpp
  cpu/sampler_simd.cpp
  cpu/scoring.cpp
  cpu/shapes.cpp
  cpu/spd_lanes.cpp
  cpu/spd_lapack.cpp
  cpu/stick_counter.cpp
  cpu/test_function_simd.cpp
  cpu/test_functions.cpp
  cpu/thin_product.cpp
  cpu/topic_simd.cpp
  cpu/topic_tables.cpp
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
# Few targets keep the build short: AVX3 also serves the later kinds of AVX-512, whose bits are below its own.
# The scalable ones are left out because vectors are kept in arrays.
target_compile_definitions(infogeo_kernels PRIVATE
  "HWY_DISABLED_TARGETS=((HWY_AVX3-1)|HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")

# Sources with knobs are compiled again, with every candidate, for gpu-check.
set(tuned_sources cuda/dense.cu cuda/fit_in_registers.cu cuda/fit_in_tiles.cu cuda/spd_fused.cu cuda/topics.cu)
set(other_sources
  cuda/ceilings.cu
  cuda/collapsed_fit.cu
  cuda/count_cells.cu
  cuda/device.cu
  cuda/distributions.cu
  cuda/evolution.cu
  cuda/fit_narrow.cu
  cuda/fit_plan.cu
  cuda/libraries.cpp
  cuda/matrices.cu
  cuda/module.cu
  cuda/nccl.cpp
  cuda/networks.cu
  cuda/policies.cu
  cuda/postings.cu
  cuda/sampler.cu
  cuda/scoring.cu
  cuda/shapes.cu
  cuda/shard.cu
  cuda/sort.cu
  cuda/spd_library.cu
  cuda/test_functions.cu
  cuda/timeline.cu
  cuda/toolkit.cpp
  cuda/topic_priors.cu
  cuda/tokens.cu
  cuda/topic_tables.cu
  cuda/tuning.cpp
  cuda/upload.cu
  cuda/word_weights.cu)
# The tests compile the same files for the emulator.
set(all_sources ${tuned_sources} ${other_sources})
list(TRANSFORM all_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(INFOGEO_CUDA_SOURCES ${all_sources} PARENT_SCOPE)
if(NOT INFOGEO_HAS_CUDA)
  return()
endif()

add_library(infogeo_cuda_common OBJECT ${other_sources})
target_link_libraries(infogeo_cuda_common PUBLIC CUDA::cudart_static ${CMAKE_DL_LIBS})
add_library(infogeo_cuda MODULE ${tuned_sources})
target_link_libraries(infogeo_cuda PRIVATE infogeo_cuda_common)

add_library(infogeo_cuda_variants MODULE EXCLUDE_FROM_ALL ${tuned_sources})
target_link_libraries(infogeo_cuda_variants PRIVATE infogeo_cuda_common)
target_compile_definitions(infogeo_cuda_variants PRIVATE INFOGEO_VARIANTS)
target_compile_options(infogeo_cuda_variants PRIVATE -lineinfo) # for the profiler and the sanitizer
set_target_properties(infogeo_cuda_variants PROPERTIES INFOGEO_MAY_SPILL ON)
