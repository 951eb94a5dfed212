find_package(GTest CONFIG REQUIRED)
find_package(Boost CONFIG REQUIRED)
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)
include(GoogleTest)

add_custom_target(kernel_suite)

# A test program whose tests CTest runs one by one.
function(infogeo_add_tests name label)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE GTest::gmock_main)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES LABELS ${label} TIMEOUT 600)
endfunction()

add_library(test_reference STATIC reference/hdp.cpp reference/lda.cpp reference/network.cpp reference/spd.cpp)
target_link_libraries(test_reference PUBLIC Boost::headers)

infogeo_add_tests(kernel_tests kernels
  kernels/backend.cpp kernels/core_test.cpp kernels/device_test.cpp kernels/distributions_test.cpp kernels/evolution_test.cpp
  kernels/gpu_shard_test.cpp kernels/scoring_test.cpp kernels/topic_tables_test.cpp
  kernels/networks_test.cpp kernels/policies_test.cpp kernels/postings_test.cpp kernels/shapes_test.cpp kernels/spd_problem.cpp kernels/spd_test.cpp
  kernels/test_functions_test.cpp kernels/sampler_test.cpp kernels/topic_priors_test.cpp kernels/topic_problem.cpp kernels/topics_test.cpp
  kernels/top_k_test.cpp)
target_link_libraries(kernel_tests PRIVATE infogeo_kernels test_reference ZLIB::ZLIB)
target_include_directories(kernel_tests SYSTEM PRIVATE ${RANDOM123_INCLUDE_DIR})
target_compile_definitions(kernel_tests PRIVATE INFOGEO_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_dependencies(kernel_suite kernel_tests)

add_library(test_faults MODULE support/faults.cpp)
set_target_properties(test_faults PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(test_support STATIC support/geometry.cpp support/program.cpp support/scratch.cpp support/training.cpp)
target_link_libraries(test_support PUBLIC infogeo_commands test_reference GTest::gmock nlohmann_json::nlohmann_json)
target_compile_definitions(test_support PRIVATE
  INFOGEO_SOURCE_DIR="${PROJECT_SOURCE_DIR}" INFOGEO_PROGRAM_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
target_compile_definitions(test_support PUBLIC INFOGEO_TEST_MODULES="${CMAKE_CURRENT_BINARY_DIR}")

infogeo_add_tests(engine_tests engine
  engine/array_files.cpp engine/array_format_test.cpp engine/array_table_test.cpp engine/array_test.cpp engine/result_test.cpp
  engine/bench_test.cpp engine/files_test.cpp engine/lda_test.cpp engine/placement_test.cpp engine/schedule_test.cpp engine/overlap_test.cpp
  engine/learning_test.cpp engine/search_test.cpp engine/sum_test.cpp engine/text_test.cpp
  engine/assignment_test.cpp engine/hdp_test.cpp engine/intake_test.cpp fuzz/targets.cpp)
target_link_libraries(engine_tests PRIVATE hdf5::hdf5 ZLIB::ZLIB BZip2::BZip2) # to make files as other programs do
infogeo_add_tests(driver_tests drivers
  drivers/bench_test.cpp drivers/doctor_test.cpp drivers/failure_test.cpp drivers/import_test.cpp
  drivers/geometry_data_test.cpp drivers/geometry_input_test.cpp drivers/geometry_learning_test.cpp drivers/geometry_test.cpp
  drivers/fisher_test.cpp drivers/formats_test.cpp drivers/import_ranks_test.cpp drivers/net_test.cpp
  drivers/sharded_topics_test.cpp drivers/topic_compare_test.cpp drivers/topic_models_test.cpp drivers/topic_report_test.cpp
  drivers/launch_test.cpp drivers/long_job_test.cpp drivers/nes_test.cpp drivers/real_data_test.cpp drivers/topics_test.cpp drivers/usage_test.cpp)
target_link_libraries(driver_tests PRIVATE PNG::PNG)
add_dependencies(driver_tests infogeo test_faults)
add_dependencies(engine_tests infogeo)
infogeo_add_tests(objective_tests engine
  engine/journal_test.cpp engine/plugin_test.cpp engine/program_objective_test.cpp engine/search_space_test.cpp)
target_compile_definitions(objective_tests PRIVATE
  INFOGEO_TOP_FOLDER="${PROJECT_SOURCE_DIR}" INFOGEO_C_COMPILER="${CMAKE_C_COMPILER}")
infogeo_add_tests(mixture_tests drivers drivers/mixture_test.cpp reference/mixture.cpp)
target_link_libraries(mixture_tests PRIVATE Eigen3::Eigen)
add_dependencies(mixture_tests infogeo)
infogeo_add_tests(library_tests drivers drivers/spd_calls_test.cpp drivers/typed_calls_test.cpp)
target_link_libraries(library_tests PRIVATE infogeo::infogeo)
foreach(program engine_tests driver_tests objective_tests mixture_tests library_tests)
  target_link_libraries(${program} PRIVATE test_support)
  # Tests run for moments, so optimising them would only slow the build.
  target_compile_options(${program} PRIVATE -O0)
endforeach()

# A script of tests/jobs, which exits 77 where it cannot run.
function(add_script_test name script)
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/jobs/${script} ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS jobs SKIP_RETURN_CODE 77 TIMEOUT 900 COST 100)
endfunction()

add_script_test(Jobs.ScalingModel scaling_test.py)
add_script_test(Jobs.TopicTable topic_table_test.sh $<TARGET_FILE:infogeo>)
add_script_test(Report.Page ../browser/report_test.py $<TARGET_FILE:infogeo>)
add_script_test(Report.Figures ../browser/figures_test.py $<TARGET_FILE:infogeo>)
add_script_test(Jobs.Slurm slurm_test.sh $<TARGET_FILE:infogeo>
  $<$<TARGET_EXISTS:infogeo_cuda_emulated>:${CMAKE_CURRENT_BINARY_DIR}/libinfogeo_cuda_emulated.so>)
add_script_test(Install.OutsideProject ../install/cmake_test.sh ${PROJECT_BINARY_DIR})
# Built here too, so that the linters see it.
add_executable(outside_shards install/outside/shards.cpp)
target_link_libraries(outside_shards PRIVATE infogeo::infogeo MPI::MPI_CXX)
add_executable(outside_project install/outside/main.cpp)
target_link_libraries(outside_project PRIVATE infogeo::infogeo)
target_include_directories(outside_project PRIVATE ${PROJECT_SOURCE_DIR}/engine/evolution/objectives)

if(INFOGEO_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  set(variables PYTHONPATH=${PROJECT_BINARY_DIR}/python PYTHONDONTWRITEBYTECODE=1)
  if(INFOGEO_HAS_CUDA)
    list(APPEND variables INFOGEO_EMULATED_MODULE=${CMAKE_CURRENT_BINARY_DIR}/libinfogeo_cuda_emulated.so)
  endif()
  file(GLOB suites CONFIGURE_DEPENDS python/test_*.py)
  foreach(suite IN LISTS suites)
    string(REGEX REPLACE ".*/test_(.*)\\.py" "\\1" part ${suite})
    add_test(NAME Python.${part} COMMAND ${Python_EXECUTABLE} -m pytest -q ${suite})
    set_tests_properties(Python.${part} PROPERTIES LABELS python TIMEOUT 900 COST 50 ENVIRONMENT "${variables}")
  endforeach()
endif()

if(NOT INFOGEO_HAS_CUDA)
  return()
endif()

add_subdirectory(emulator)
add_library(infogeo_cuda_emulated MODULE)
infogeo_add_emulated_sources(infogeo_cuda_emulated ${INFOGEO_CUDA_SOURCES})
set_target_properties(infogeo_cuda_emulated PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(infogeo_cuda_emulated PRIVATE emulator/shim) # for its Thrust
if(NOT CMAKE_BUILD_TYPE STREQUAL Sanitize)
  target_compile_definitions(infogeo_cuda_emulated PRIVATE INFOGEO_VARIANTS)
endif()
set(emulated_module $<TARGET_FILE:infogeo_cuda_emulated>)
add_dependencies(infogeo_cuda_emulated emulated_libraries)
add_dependencies(kernel_suite infogeo_cuda_emulated)

add_script_test(Jobs.GpuCheck gpu_check_test.sh ${emulated_module})

set(orders forward reverse shuffled)
set(streams eager late late)
set(intrinsics exact perturbed perturbed)
foreach(order stream errors IN ZIP_LISTS orders streams intrinsics)
  add_test(NAME EmulatedKernels.${order} COMMAND kernel_tests --gtest_filter=*/cuda)
  set_tests_properties(EmulatedKernels.${order} PROPERTIES LABELS kernels ENVIRONMENT
    "INFOGEO_CUDA_MODULE=${emulated_module};INFOGEO_EMULATOR_ORDER=${order};INFOGEO_EMULATOR_STREAMS=${stream};INFOGEO_EMULATOR_INTRINSICS=${errors}")
endforeach()
add_test(NAME EmulatedKernels.old_cusolver COMMAND kernel_tests --gtest_filter=*Spd*AllPairs*/cuda:*Spd*Large*/cuda:*Spd*BadItems*/cuda)
set_tests_properties(EmulatedKernels.old_cusolver PROPERTIES LABELS kernels ENVIRONMENT
  "INFOGEO_CUDA_MODULE=${emulated_module};INFOGEO_EMULATOR_CUSOLVER=old")

add_library(nvtx_log MODULE support/nvtx_log.cpp)
target_include_directories(nvtx_log SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
set_target_properties(nvtx_log PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_sources(driver_tests PRIVATE drivers/multi_gpu_test.cpp)
add_dependencies(driver_tests infogeo_cuda_emulated nvtx_log)
add_dependencies(engine_tests infogeo_cuda_emulated)

infogeo_add_tests(gpu_budget_tests engine engine/gpu_budget_test.cpp engine/gpu_shard_test.cpp engine/gpu_traffic_test.cpp
  engine/gpu_transfer_test.cpp drivers/spd_stream_test.cpp kernels/topic_problem.cpp)
infogeo_count_loads(infogeo_cuda_emulated ${PROJECT_SOURCE_DIR}/kernels/cuda/fit_in_tiles.cu counts_loads)
target_compile_definitions(gpu_budget_tests PRIVATE INFOGEO_EMULATOR_COUNTS_LOADS=${counts_loads})
target_include_directories(gpu_budget_tests SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(gpu_budget_tests PRIVATE infogeo_session test_support infogeo_emulator)
add_dependencies(gpu_budget_tests infogeo_cuda_emulated)

add_executable(outside_stream install/outside/stream.cpp)
target_link_libraries(outside_stream PRIVATE infogeo::infogeo infogeo_emulator)
target_include_directories(outside_stream SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
add_dependencies(outside_stream infogeo_cuda_emulated)
add_test(NAME Install.OutsideStream COMMAND outside_stream)
set_tests_properties(Install.OutsideStream PROPERTIES ENVIRONMENT INFOGEO_CUDA_MODULE=${emulated_module}
  PASS_REGULAR_EXPRESSION "^roots 2 3, bad items 1\n$")

add_library(device_plugin MODULE ${PROJECT_SOURCE_DIR}/jobs/objectives/device_plugin.cu)
add_library(device_plugin_emulated MODULE)
infogeo_add_emulated_sources(device_plugin_emulated emulator/emulated_plugin.cu)
foreach(plugin device_plugin device_plugin_emulated)
  target_include_directories(${plugin} PRIVATE ${PROJECT_SOURCE_DIR}/engine/evolution/objectives)
  set_target_properties(${plugin} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()
add_dependencies(objective_tests device_plugin device_plugin_emulated infogeo_cuda_emulated)
