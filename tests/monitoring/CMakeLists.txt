precog_tests(monitoring
  SOURCES alerts_test.cc shard_stats_test.cc
  LIBRARIES precog_agent)
add_dependencies(monitoring_tests precog monitor_bench)

# These drive the real program with a browser, Prometheus's tools and servers of their own.
foreach(name delivery http page watch)
  precog_python_test(monitoring "${name}, end to end" ${name}_test.py)
endforeach()

add_test(NAME "monitoring: the alert rules pass their promtool tests"
         COMMAND promtool test rules ${PROJECT_SOURCE_DIR}/packaging/prometheus/rules_test.yml)
