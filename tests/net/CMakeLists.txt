precog_tests(net SOURCES address_test.cc LIBRARIES precog_net)
