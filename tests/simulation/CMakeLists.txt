precog_tests(simulation
  SOURCES agent.cc call_driver.cc checker.cc client.cc comparison.cc environment.cc network.cc
          overload_test.cc redis_servers.cc sampler.cc simulation_test.cc subscription.cc world.cc
  LIBRARIES precog_agent precog_proto precog_routing)
