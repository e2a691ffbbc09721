precog_tests(subscription SOURCES subscription_test.cc supervision_test.cc LIBRARIES precog_lab)

add_executable(default_client default_client.cc)
target_link_libraries(default_client PRIVATE precog_gate)
add_dependencies(subscription_tests default_client precog python_modules)

set(modules ${PROJECT_SOURCE_DIR}/tests/monitoring ${PROJECT_SOURCE_DIR}/examples/python
            ${PROJECT_BINARY_DIR}/tests/client)
list(JOIN modules : modules)
foreach(name guard trust)
  add_test(NAME "subscription: ${name}, end to end"
           COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set_tests_properties("subscription: ${name}, end to end" PROPERTIES
    LABELS subscription TIMEOUT 600 SKIP_REGULAR_EXPRESSION TEST_SKIPPED
    ENVIRONMENT "PRECOG_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${modules}")
endforeach()
