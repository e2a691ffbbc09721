precog_tests(simulation
  SOURCES agent.cc call_driver.cc checker.cc client.cc network.cc redis_servers.cc sampler.cc
          simulation_test.cc subscription.cc world.cc
  LIBRARIES precog_agent precog_proto precog_routing)
