precog_tests(routing
  SOURCES call_state_machine_test.cc policy_test.cc promotion_tracker_test.cc
  LIBRARIES precog_routing)
