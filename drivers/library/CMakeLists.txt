add_library(infogeo_session OBJECT call.cpp device.cpp fisher.cpp optimiser.cpp session.cpp session_columns.cpp
  session_data.cpp session_state.cpp spd.cpp spd_mean.cpp topics.cpp)
target_include_directories(infogeo_session PUBLIC include)
target_link_libraries(infogeo_session PUBLIC infogeo_commands)

add_library(infogeo_library SHARED)
add_library(infogeo::infogeo ALIAS infogeo_library)
target_link_libraries(infogeo_library PRIVATE infogeo_session)
target_compile_features(infogeo_library PUBLIC cxx_std_20)
target_include_directories(infogeo_library INTERFACE
  "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include;${PROJECT_SOURCE_DIR}>" $<INSTALL_INTERFACE:include>)
target_link_options(infogeo_library PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(infogeo_library PROPERTIES OUTPUT_NAME infogeo EXPORT_NAME infogeo
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
if(INFOGEO_HAS_CUDA)
  add_dependencies(infogeo_library infogeo_cuda)
endif()
