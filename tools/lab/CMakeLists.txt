# Real servers to break, for the drill and the tests.
precog_component(lab
  agent_process.cc
  cluster.cc
  failover_trial.cc
  postgres_server.cc
  process.cc
  redis_server.cc
  reserved_port.cc
  scratch_directory.cc
  sentinel_set.cc
  tcp_forwarder.cc
  verdict_recorder.cc)
target_link_libraries(precog_lab PUBLIC precog_client precog_models)

execute_process(COMMAND pg_config --bindir OUTPUT_VARIABLE postgres_programs
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
set_source_files_properties(postgres_server.cc
  PROPERTIES COMPILE_DEFINITIONS POSTGRES_PROGRAMS="${postgres_programs}")
