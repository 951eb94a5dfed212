add_library(infogeo_commands STATIC
  array_report.cpp
  bench_command.cpp
  bench_json.cpp
  bench_text.cpp
  corpus_commands.cpp
  distribution_commands.cpp
  doctor_command.cpp
  feature_commands.cpp
  formatting.cpp
  ica_commands.cpp
  info_command.cpp
  manifold_commands.cpp
  mixture_commands.cpp
  neighbourhood_commands.cpp
  nes_command.cpp
  nes_export_command.cpp
  net_commands.cpp
  pattern_commands.cpp
  policy_commands.cpp
  spd_commands.cpp
  table.cpp
  tangent_commands.cpp
  topic_commands.cpp
  topic_reading_commands.cpp)
target_compile_options(infogeo_commands PRIVATE $<$<CONFIG:Release>:-O1>) # nothing here is hot
target_link_libraries(infogeo_commands PUBLIC infogeo_engine nlohmann_json::nlohmann_json)
