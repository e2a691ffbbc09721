precog_tests(dependencies
  SOURCES models_test.cc sources_test.cc
  LIBRARIES precog_agent precog_lab precog_postgres_session)
add_dependencies(dependencies_tests precog)
