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
