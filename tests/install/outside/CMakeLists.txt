cmake_minimum_required(VERSION 3.25)
project(outside LANGUAGES CXX)

find_package(infogeo 0.1 REQUIRED)
add_executable(outside main.cpp)
target_link_libraries(outside PRIVATE infogeo::infogeo)
