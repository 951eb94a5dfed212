add_executable(infogeo agreement.cpp arguments.cpp completion.cpp config_file.cpp main.cpp)
target_compile_options(infogeo PRIVATE $<$<CONFIG:Release>:-O1>) # nothing here is hot
target_link_libraries(infogeo PRIVATE infogeo_commands CLI11::CLI11 tomlplusplus::tomlplusplus)
if(INFOGEO_HAS_CUDA)
  add_dependencies(infogeo infogeo_cuda)
endif()
