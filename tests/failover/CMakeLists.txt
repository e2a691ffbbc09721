precog_tests(failover
  SOURCES arbiter_test.cc real_servers_test.cc
  LIBRARIES precog_agent precog_lab)
add_dependencies(failover_tests precog)

precog_python_test(failover "a sidecar, end to end" sidecar_test.py)
