precog_component(gate
  gate.cc
  shard_gate.cc)
target_link_libraries(precog_gate PUBLIC precog_routing PRIVATE precog_subscription)
