precog_tests(transport
  SOURCES address_test.cc connection_test.cc topology_test.cc
  LIBRARIES precog_lab)
