add_executable(infogeo
  arguments.cpp
  array_report.cpp
  bench_command.cpp
  bench_json.cpp
  bench_text.cpp
  config_file.cpp
  corpus_commands.cpp
  doctor_command.cpp
  formatting.cpp
  info_command.cpp
  main.cpp
  manifold_commands.cpp
  mixture_commands.cpp
  nes_command.cpp
  nes_export_command.cpp
  net_commands.cpp
  spd_commands.cpp
  topic_commands.cpp
  topic_reading_commands.cpp)
target_link_libraries(infogeo PRIVATE
  infogeo_engine CLI11::CLI11 nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
if(INFOGEO_HAS_CUDA)
  add_dependencies(infogeo infogeo_cuda)
endif()
