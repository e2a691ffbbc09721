precog_component(client
  subscription.cc
  verdict_table.cc)
target_link_libraries(precog_client PUBLIC precog_verdict precog_transport PRIVATE precog_proto)
