precog_tests(subscription SOURCES subscription_test.cc supervision_test.cc LIBRARIES precog_lab)
