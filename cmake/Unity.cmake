# Compiles each folder of a target as one unit. A source is mostly the standard headers that it includes, and those
# are then read once. So the private names of a folder's sources must differ. A source's own UNITY_GROUP overrules its folder.

option(CMAKE_UNITY_BUILD "Compile each folder's sources as one unit" ON)

function(infogeo_unite_folders folder)
  get_property(targets DIRECTORY ${folder} PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
    get_property(sources TARGET ${target} PROPERTY SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.(cpp|cu)$")
    foreach(source IN LISTS sources)
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${folder} NORMALIZE)
      file(STRINGS ${source} includes_itself REGEX "hwy/foreach_target.h") # once for each SIMD level
      get_source_file_property(group ${source} TARGET_DIRECTORY ${target} UNITY_GROUP)
      get_source_file_property(language ${source} TARGET_DIRECTORY ${target} LANGUAGE)
      # nvcc's time goes to the kernels, so it would gain little and lose the other cores.
      if(NOT includes_itself AND NOT group AND NOT language STREQUAL CUDA)
        cmake_path(GET source PARENT_PATH group)
        cmake_path(RELATIVE_PATH group BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
        string(MAKE_C_IDENTIFIER ${group} group)
        set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${group})
      endif()
    endforeach()
  endforeach()
  get_property(children DIRECTORY ${folder} PROPERTY SUBDIRECTORIES)
  foreach(child IN LISTS children)
    infogeo_unite_folders(${child})
  endforeach()
endfunction()

cmake_language(DEFER CALL infogeo_unite_folders ${PROJECT_SOURCE_DIR})
