precog_tests(proxy SOURCES framing_test.cc LIBRARIES precog_forwarding)
add_dependencies(proxy_tests precog)

# These drive the real program, in front of real servers.
foreach(name conversations neighbours outage running sharing)
  add_test(NAME "proxy: ${name}, end to end"
           COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set_tests_properties("proxy: ${name}, end to end" PROPERTIES LABELS proxy TIMEOUT 600
    ENVIRONMENT "PRECOG_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/monitoring")
endforeach()
