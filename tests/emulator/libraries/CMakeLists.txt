# Each stand-in has its library's file name and lies beside the emulated module, which looks there first.

find_library(LAPACKE_LIBRARY lapacke REQUIRED)
find_file(NCCL_HEADER nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})

add_custom_target(emulated_libraries)

function(add_stand_in name suffix)
  add_library(emulated_${name} MODULE ${name}.cpp)
  set_target_properties(emulated_${name} PROPERTIES
    OUTPUT_NAME ${name} SUFFIX ${suffix} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_include_directories(emulated_${name} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS} ${OpenBLAS_INCLUDE_DIRS})
  target_link_libraries(emulated_${name} PRIVATE infogeo_emulator ${ARGN})
  add_dependencies(emulated_libraries emulated_${name})
endfunction()

function(read_major_version header macro result)
  find_file(${macro}_HEADER ${header} HINTS ${CUDAToolkit_INCLUDE_DIRS} REQUIRED)
  file(STRINGS ${${macro}_HEADER} line REGEX "#define ${macro} ")
  string(REGEX MATCH "[0-9]+" major "${line}")
  set(${result} ${major} PARENT_SCOPE)
endfunction()

read_major_version(cublas_api.h CUBLAS_VER_MAJOR cublas_major)
read_major_version(cusolver_common.h CUSOLVER_VER_MAJOR cusolver_major)
add_stand_in(cublas .so.${cublas_major} ${OpenBLAS_LIBRARIES})
add_stand_in(cusolver .so.${cusolver_major} ${LAPACKE_LIBRARY} ${OpenBLAS_LIBRARIES})
add_stand_in(cuda_aware_mpi .so MPI::MPI_CXX)
if(NCCL_HEADER)
  add_stand_in(nccl .so.2)
  cmake_path(GET NCCL_HEADER PARENT_PATH nccl_folder)
  target_include_directories(emulated_nccl SYSTEM PRIVATE ${nccl_folder})
endif()
