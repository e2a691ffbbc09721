precog_tests(subscription SOURCES subscription_test.cc supervision_test.cc LIBRARIES precog_lab)

add_executable(default_client default_client.cc)
target_link_libraries(default_client PRIVATE precog_gate)
add_dependencies(subscription_tests default_client precog python_modules)

foreach(name guard trust)
  precog_python_test(subscription "${name}, end to end" ${name}_test.py)
endforeach()
