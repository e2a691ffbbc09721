precog_tests(redis SOURCES connection_test.cc topology_test.cc LIBRARIES precog_lab)
