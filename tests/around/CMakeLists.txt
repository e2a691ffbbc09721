precog_tests(around
  SOURCES judges_test.cc sources_test.cc
  LIBRARIES precog_agent precog_lab precog_postgres PkgConfig::libpq)
add_dependencies(around_tests precog)
