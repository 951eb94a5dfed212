add_executable(emulator_tests)
infogeo_add_emulated_sources(emulator_tests kernels.cu graph_test.cpp kernel_test.cpp launch_test.cpp
  memory_test.cpp rounding_test.cpp stream_test.cpp)
target_link_libraries(emulator_tests PRIVATE GTest::gmock GTest::gtest_main)

# A module, loaded by a program that does not link the emulator.
add_library(emulator_test_module MODULE)
infogeo_add_emulated_sources(emulator_test_module module.cu)
add_executable(emulator_module_test module_test.cpp)
target_compile_definitions(emulator_module_test PRIVATE MODULE_PATH="$<TARGET_FILE:emulator_test_module>")
target_link_libraries(emulator_module_test PRIVATE GTest::gmock GTest::gtest_main OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
add_dependencies(emulator_module_test emulator_test_module)

if(NOT TARGET kernel_suite)
  add_custom_target(kernel_suite)
endif()
foreach(test emulator_tests emulator_module_test)
  add_test(NAME ${test} COMMAND ${test})
  set_tests_properties(${test} PROPERTIES LABELS kernels)
  add_dependencies(kernel_suite ${test})
endforeach()
