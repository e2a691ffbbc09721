precog_component(routing
  breaker.cc
  concurrency_limiter.cc
  gate_types.cc
  promotion_tracker.cc
  shard_policy.cc)
target_link_libraries(precog_routing PUBLIC precog_redis)
