precog_sources(precog_agent
  failover_monitor.cc
  nominee_query.cc
  primary_arbiter.cc
  role_poller.cc
  server_history.cc
  server_index.cc)
