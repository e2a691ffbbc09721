precog_component(routing
  breaker.cc
  call_state_machine.cc
  concurrency_limiter.cc
  cut_trials.cc
  names.cc
  outcome.cc
  probe.cc
  promotion_tracker.cc
  replication_info.cc
  shard_policy.cc
  shed_limiter.cc)
target_link_libraries(precog_routing PUBLIC precog_redis)
