precog_component(agent
  agent.cc
  announcer.cc
  asio.cc
  files.cc
  json.cc
  log.cc
  lookout.cc
  news.cc
  service_manager.cc
  sideline.cc
  target.cc
  this_host.cc
  around/around.cc
  around/legible.cc
  around/postgres_source.cc
  around/queue_source.cc
  discovery/address_book.cc
  discovery/discovery.cc
  discovery/identity.cc
  discovery/scout.cc
  recording/directory.cc
  recording/journal.cc
  recording/recorder.cc
  recording/samples_in_force.cc
  recording/state_store.cc
  relay/dossier.cc
  relay/dossiers.cc
  relay/inquests.cc
  relay/ledger.cc
  relay/names.cc
  relay/prober.cc
  relay/reach.cc
  relay/relay.cc
  relay/upstreams.cc
  sampling/heartbeat.cc
  sampling/host_reader.cc
  sampling/info_parser.cc
  sampling/link.cc
  sampling/local_process.cc
  sampling/poller.cc
  sampling/reports.cc
  sampling/roster.cc
  sampling/sampler.cc
  sampling/shard.cc
  sampling/ticker.cc
  sampling/write_prober.cc
  serving/board.cc
  serving/caller.cc
  serving/control.cc
  serving/doorway.cc
  serving/grpc_server.cc
  serving/health.cc
  serving/overrides.cc
  serving/publisher.cc
  serving/security.cc
  serving/server_credentials.cc)
precog_add_messages(precog_agent ${GRPC_PROTO_DIR} grpc/health/v1/health.proto)
precog_add_messages(precog_agent ${PROJECT_SOURCE_DIR} agent/around/job.proto)
target_link_libraries(precog_agent PRIVATE precog_client precog_postgres PkgConfig::libpq)
target_compile_definitions(precog_agent PUBLIC ASIO_SEPARATE_COMPILATION ASIO_NO_DEPRECATED)
target_link_libraries(precog_agent
  PUBLIC precog_formats precog_models precog_transport
  PRIVATE precog_control precog_proto OpenSSL::Crypto spdlog::spdlog ${GRPC_REFLECTION})
add_subdirectory(alerts)
add_subdirectory(http)
target_link_libraries(precog_agent PRIVATE PkgConfig::systemd)
precog_uses_protobuf_maps(json.cc)
