# Real servers to break, for the drill and the tests.
precog_component(lab
  agent_process.cc
  process.cc
  redis_server.cc
  scratch.cc
  tcp_relay.cc
  watcher.cc)
target_link_libraries(precog_lab PUBLIC precog_client precog_transport)
