file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
add_library(infogeo_commands STATIC ${sources})
target_link_libraries(infogeo_commands PUBLIC infogeo_engine nlohmann_json::nlohmann_json PRIVATE OpenMP::OpenMP_CXX)
