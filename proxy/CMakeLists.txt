add_subdirectory(forwarding)

precog_component(proxy
  listeners.cc
  metrics.cc
  options.cc
  proxy.cc)
target_link_libraries(precog_proxy
  PUBLIC precog_agent PRIVATE precog_forwarding PkgConfig::prometheus)
