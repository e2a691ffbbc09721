precog_tests(host
  SOURCES host_reader_test.cc late_probe_test.cc real_server_test.cc
  LIBRARIES precog_host precog_lab precog_models precog_redis_samples)
add_dependencies(host_tests precog)
