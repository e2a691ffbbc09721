precog_tests(proxy SOURCES framing_test.cc LIBRARIES precog_forwarding)
add_dependencies(proxy_tests precog python_modules)

# These drive the real program, in front of real servers.
foreach(name conversations neighbours outage running sharing)
  precog_python_test(proxy "${name}, end to end" ${name}_test.py)
endforeach()

# Apart, so that a machine without Node.js skips only its clients.
foreach(origin Debian Node)
  precog_python_test(proxy "${origin} clients" clients_test.py ${origin}Clients)
endforeach()
