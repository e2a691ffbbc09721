precog_component(client
  breaker.cc
  classifier.cc
  coalescer.cc
  command_table.cc
  exchange.cc
  failover.cc
  fallback_budget.cc
  fleet.cc
  gate.cc
  gate_types.cc
  mirror.cc
  node.cc
  pacer.cc
  pool.cc
  router.cc
  shard_gate.cc
  shard_policy.cc
  store.cc
  store_types.cc
  store_values.cc
  subscription.cc
  verdict_table.cc)
target_link_libraries(precog_client PUBLIC precog_verdict precog_transport PRIVATE precog_proto)

add_subdirectory(postgres)
