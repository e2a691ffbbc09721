precog_component(drill
  call.cc
  contest.cc
  demo.cc
  strategy_config.cc
  call_context.cc
  fallback.cc
  figures.cc
  gated.cc
  injector.cc
  caller_connection.cc
  load.cc
  observer.cc
  results.cc
  rivals.cc
  scenario.cc
  sentinel.cc
  threshold_model.cc
  targets.cc
  timing.cc
  trial.cc
  views.cc)
precog_add_messages(precog_drill ${PROJECT_SOURCE_DIR} tools/drill/results.proto)
target_link_libraries(precog_drill PUBLIC precog_client precog_lab precog_models precog_proto precog_report)

add_executable(precog-drill main.cc)
target_link_libraries(precog-drill PRIVATE precog_agent precog_drill CLI11::CLI11)
add_dependencies(precog-drill precog)
install(TARGETS precog-drill COMPONENT drill)
