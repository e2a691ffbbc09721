precog_tests(failover
  SOURCES arbiter_test.cc real_servers_test.cc
  LIBRARIES precog_agent precog_lab)
add_dependencies(failover_tests precog)

set(modules ${PROJECT_SOURCE_DIR}/tests/monitoring:${PROJECT_SOURCE_DIR}/tests/subscription)
add_test(NAME "failover: a sidecar, end to end"
         COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/sidecar_test.py)
set_tests_properties("failover: a sidecar, end to end" PROPERTIES
  LABELS failover TIMEOUT 600 SKIP_REGULAR_EXPRESSION TEST_SKIPPED
  ENVIRONMENT "PRECOG_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${modules}")
