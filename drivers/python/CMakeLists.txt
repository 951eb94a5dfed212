find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(infogeo_python NB_SUPPRESS_WARNINGS NOMINSIZE conversions.cpp module.cpp direct_calls.cpp)
# Its sources are compiled here, but are not ours to lint.
target_compile_options(nanobind-static PRIVATE -w)
set_target_properties(nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_link_libraries(infogeo_python PRIVATE infogeo_session)
target_link_options(infogeo_python PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# The build folder gets a package laid out as in a wheel, so PYTHONPATH=build/release/python is enough.
set(package ${PROJECT_BINARY_DIR}/python/infogeo)
set_target_properties(infogeo_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS infogeo/*.py infogeo/*.pyi infogeo/py.typed)
foreach(target IN LISTS sources CMAKE_RUNTIME_OUTPUT_DIRECTORY CMAKE_LIBRARY_OUTPUT_DIRECTORY)
  cmake_path(GET target FILENAME name)
  file(CREATE_LINK ${target} ${package}/${name} SYMBOLIC)
endforeach()
add_dependencies(infogeo_python infogeo)
