precog_component(agent
  address_book.cc
  agent.cc
  announcer.cc
  around.cc
  asio.cc
  board.cc
  caller.cc
  control.cc
  discovery.cc
  files.cc
  grpc_server.cc
  health.cc
  heartbeat.cc
  host_reader.cc
  identity.cc
  info_parser.cc
  journal.cc
  json.cc
  legible.cc
  link.cc
  local_process.cc
  log.cc
  lookout.cc
  news.cc
  overrides.cc
  poller.cc
  postgres_source.cc
  publisher.cc
  queue_source.cc
  recorder.cc
  relay/dossier.cc
  relay/dossiers.cc
  relay/inquests.cc
  relay/ledger.cc
  relay/names.cc
  relay/prober.cc
  relay/relay.cc
  relay/upstreams.cc
  reports.cc
  roster.cc
  sampler.cc
  samples_in_force.cc
  scout.cc
  security.cc
  server_credentials.cc
  service_manager.cc
  shard.cc
  sideline.cc
  state_store.cc
  target.cc
  this_host.cc
  ticker.cc
  write_prober.cc)
precog_add_messages(precog_agent ${GRPC_PROTO_DIR} grpc/health/v1/health.proto)
precog_add_messages(precog_agent ${PROJECT_SOURCE_DIR} agent/job.proto)
target_link_libraries(precog_agent PRIVATE precog_client precog_postgres PkgConfig::libpq)
target_compile_definitions(precog_agent PUBLIC ASIO_SEPARATE_COMPILATION ASIO_NO_DEPRECATED)
target_link_libraries(precog_agent
  PUBLIC precog_formats precog_models precog_transport
  PRIVATE precog_control precog_proto OpenSSL::Crypto spdlog::spdlog ${GRPC_REFLECTION})
add_subdirectory(alerts)
add_subdirectory(http)
target_link_libraries(precog_agent PRIVATE PkgConfig::systemd)
precog_uses_protobuf_maps(json.cc)
