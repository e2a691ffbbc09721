precog_tests(subscription SOURCES subscription_test.cc LIBRARIES precog_lab)
