precog_component(redis
  blocking_connection.cc
  command_table.cc
  connection.cc
  errors.cc
  info.cc
  login.cc
  resp.cc
  topology.cc
  topology_client.cc
  topology_watcher.cc)
target_link_libraries(precog_redis PUBLIC precog_net precog_verdict PRIVATE PkgConfig::hiredis)

add_subdirectory(samples)
