precog_tests(simulation
  SOURCES agent.cc checker.cc client.cc network.cc sampler.cc simulation_test.cc subscription.cc
          world.cc
  LIBRARIES precog_agent precog_client precog_proto)
