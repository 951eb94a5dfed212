cmake_minimum_required(VERSION 3.25)
project(outside LANGUAGES CXX)

find_package(infogeo 0.1 REQUIRED)
add_executable(outside main.cpp)
target_link_libraries(outside PRIVATE infogeo::infogeo)

find_package(CUDAToolkit QUIET)
if(CUDAToolkit_FOUND)
  add_executable(stream stream.cpp)
  target_link_libraries(stream PRIVATE infogeo::infogeo CUDA::cudart_static)
endif()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
add_executable(shards shards.cpp)
target_link_libraries(shards PRIVATE infogeo::infogeo MPI::MPI_CXX)
