precog_tests(simulation
  SOURCES agent.cc checker.cc client.cc stream.cc sampler.cc simulation_test.cc world.cc
  LIBRARIES precog_agent precog_client precog_proto)
