precog_component(agent
  agent.cc
  asio.cc
  log.cc
  monitoring_sinks.cc
  publish_throttle.cc
  systemd_notifier.cc
  this_host.cc
  dependencies/dependency_monitor.cc
  dependencies/postgres_source.cc
  dependencies/queue_source.cc
  discovery/discovery.cc
  discovery/dns_cache.cc
  discovery/shard_naming.cc
  discovery/seed_watcher.cc
  recording/directory.cc
  recording/latest_samples.cc
  recording/model_persistence.cc
  recording/recorder.cc
  recording/state_store.cc
  relay/verdict_rewriter.cc
  relay/lost_agent_policy.cc
  relay/lost_shard_detector.cc
  relay/probe_target.cc
  relay/prober.cc
  relay/reachability_tracker.cc
  relay/relay.cc
  relay/report_index.cc
  relay/report_intake.cc
  relay/shard_names.cc
  relay/shard_reports.cc
  relay/upstream_thread.cc
  relay/verdict_merger.cc
  sampling/host_sampler.cc
  sampling/key_prober.cc
  sampling/new_client_prober.cc
  sampling/ping_prober.cc
  sampling/persistent_connection.cc
  sampling/poller.cc
  sampling/probe_keys.cc
  sampling/sampler.cc
  sampling/shard.cc
  sampling/shard_registry.cc
  sampling/ticker.cc
  serving/acceptor.cc
  serving/caller.cc
  serving/control.cc
  serving/control_socket.cc
  serving/grpc_server.cc
  serving/health.cc
  serving/overrides.cc
  serving/publisher.cc
  serving/security.cc
  serving/server_credentials.cc
  serving/verdict_cache.cc
  sinks/async_sink.cc
  sinks/sink_event.cc)
target_link_libraries(precog_agent
  PUBLIC precog_host precog_redis_samples precog_subscription precog_trace
  PRIVATE precog_control precog_postgres_session precog_proto
          nlohmann_json::nlohmann_json OpenSSL::Crypto PkgConfig::systemd spdlog::spdlog
          ${GRPC_REFLECTION})
target_compile_definitions(precog_agent PUBLIC ASIO_SEPARATE_COMPILATION ASIO_NO_DEPRECATED)
precog_add_messages(precog_agent ${GRPC_PROTO_DIR} grpc/health/v1/health.proto)
precog_add_messages(precog_agent ${PROJECT_SOURCE_DIR} agent/dependencies/sidekiq_job.proto)

add_subdirectory(alerts)
add_subdirectory(failover)
add_subdirectory(http)
