precog_tests(routing SOURCES policy_test.cc LIBRARIES precog_routing)
