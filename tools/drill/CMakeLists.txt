precog_component(drill
  agent_strategies.cc
  call.cc
  call_context.cc
  caller_connection.cc
  contest.cc
  demo.cc
  fallback_server.cc
  fault_injector.cc
  load_generator.cc
  reports.cc
  results.cc
  rival_strategies.cc
  scenario.cc
  scoring.cc
  sentinel_timing.cc
  shard_prober.cc
  strategy_config.cc
  goal_checks.cc
  threshold_model.cc
  timing.cc
  trial.cc)
precog_add_messages(precog_drill ${PROJECT_SOURCE_DIR} tools/drill/results.proto)
target_link_libraries(precog_drill PUBLIC precog_client precog_lab precog_models precog_proto precog_report)

add_executable(precog-drill main.cc)
target_link_libraries(precog-drill PRIVATE precog_agent precog_drill CLI11::CLI11)
add_dependencies(precog-drill precog)
install(TARGETS precog-drill COMPONENT drill)
