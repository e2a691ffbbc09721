precog_component(store
  batch_runner.cc
  command_table_cache.cc
  connection_pool.cc
  fallback_budget.cc
  key_router.cc
  pooled_connection.cc
  redis_store.cc
  round_trip.cc
  scatter_gather.cc
  server.cc
  server_registry.cc
  single_flight.cc
  topology_follower.cc)
target_link_libraries(precog_store PUBLIC precog_gate)
