precog_component(agent
  agent.cc
  announcer.cc
  asio.cc
  board.cc
  caller.cc
  control.cc
  files.cc
  grpc_server.cc
  heartbeat.cc
  host_reader.cc
  info_parser.cc
  journal.cc
  link.cc
  local_process.cc
  log.cc
  overrides.cc
  poller.cc
  publisher.cc
  recorder.cc
  reports.cc
  sampler.cc
  security.cc
  server_credentials.cc
  shard.cc
  state_store.cc
  target.cc
  ticker.cc
  write_prober.cc)
precog_add_messages(precog_agent ${GRPC_PROTO_DIR} grpc/health/v1/health.proto)
target_compile_definitions(precog_agent PUBLIC ASIO_SEPARATE_COMPILATION ASIO_NO_DEPRECATED)
target_link_libraries(precog_agent
  PUBLIC precog_formats precog_models precog_transport
  PRIVATE precog_control precog_proto spdlog::spdlog ${GRPC_REFLECTION})
