precog_tests(net SOURCES address_test.cc connect_test.cc LIBRARIES precog_net)
