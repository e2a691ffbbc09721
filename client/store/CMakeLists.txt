precog_component(store
  classifier.cc
  coalescer.cc
  discovery.cc
  exchange.cc
  failover.cc
  fallback_budget.cc
  fleet.cc
  node.cc
  pool.cc
  pursuit.cc
  router.cc
  scatter.cc
  store_types.cc)
target_link_libraries(precog_store PUBLIC precog_gate)
