precog_component(cli
  agent_command.cc
  command.cc
  config_file.cc
  control_channel.cc
  control_commands.cc
  doctor_command.cc
  live_table.cc
  man_page.cc
  print.cc
  proxy_command.cc
  terminal.cc
  trace_commands.cc
  watch_commands.cc)
precog_add_messages(precog_cli ${PROJECT_SOURCE_DIR} tools/cli/doctor.proto)
precog_uses_protobuf_maps(doctor_command.cc ${PROJECT_BINARY_DIR}/generated/tools/cli/doctor.pb.cc)
precog_add_messages(precog_cli ${PROJECT_SOURCE_DIR} tools/cli/output.proto)
target_link_libraries(precog_cli PUBLIC precog_agent precog_report precog_tune PkgConfig::grpc)
target_link_libraries(precog_cli PRIVATE precog_control precog_doctor precog_proxy PkgConfig::toml)

add_executable(precog main.cc)
target_compile_definitions(precog PRIVATE PRECOG_VERSION="${PROJECT_VERSION}")
target_link_libraries(precog PRIVATE precog_cli CLI11::CLI11)
add_custom_command(TARGET precog POST_BUILD
  COMMAND precog --manual > precog.1
  COMMAND gzip -9 --no-name --force precog.1
  WORKING_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS precog)
