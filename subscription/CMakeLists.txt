precog_component(subscription
  agent_selector.cc
  default_agent.cc
  dialer.cc
  grpc_streams.cc
  subscriber.cc
  subscription.cc
  upstream_supervisor.cc
  verdict_table.cc)
target_link_libraries(precog_subscription PUBLIC precog_net precog_verdict PRIVATE precog_proto)
