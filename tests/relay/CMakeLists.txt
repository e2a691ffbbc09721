precog_tests(relay
  SOURCES relay_test.cc verdict_merger_test.cc
  LIBRARIES precog_agent precog_lab precog_proto)
add_dependencies(relay_tests precog)
