find_package(Catch2 2.13 REQUIRED)
find_package(rapidcheck REQUIRED)
include(Catch)

# Optimising the tests would double the time of a clean build.
add_compile_options(-O0)
# gRPC defines this for some tests, and Catch2 looks at it.
add_compile_definitions(NOMINMAX)
# It links these large programs many times faster than GNU ld.
find_program(MOLD mold)
if(MOLD)
  set(CMAKE_LINKER_TYPE MOLD)
endif()
precog_precompiled(precog_test_headers <catch2/catch.hpp>)

# One program for each folder, named <name>_tests, with a CTest test for each case.
function(precog_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name}_tests)
  precog_sources(${name}_tests ${arg_SOURCES})
  precog_reuse_precompiled(${name}_tests precog_test_headers)
  target_link_libraries(${name}_tests PRIVATE precog_test_main rapidcheck ${arg_LIBRARIES})
  # Catch2 2.13 cannot skip. A case that cannot run here calls WARN("TEST_SKIPPED: why") and returns.
  catch_discover_tests(${name}_tests TEST_PREFIX "${name}: "
    PROPERTIES LABELS ${name} SKIP_REGULAR_EXPRESSION TEST_SKIPPED)
endfunction()

# A test of the real program, written in Python. It is named "<label>: <title>".
function(precog_python_test label title file)
  add_test(NAME "${label}: ${title}"
           COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${ARGN})
  # The last folder has the modules that are generated from the .proto files.
  string(JOIN : modules ${PROJECT_SOURCE_DIR}/tests/support ${PROJECT_SOURCE_DIR}/examples/python
                        ${PROJECT_BINARY_DIR}/tests/client)
  set_tests_properties("${label}: ${title}" PROPERTIES
    LABELS ${label} TIMEOUT 600 SKIP_REGULAR_EXPRESSION TEST_SKIPPED
    ENVIRONMENT "PRECOG_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${modules}")
endfunction()

add_library(precog_test_main OBJECT support/main.cc)
target_link_libraries(precog_test_main PUBLIC Catch2::Catch2)
# This is Catch2's own code, and the slowest unit to compile with these checks.
target_compile_options(precog_test_main PRIVATE -fno-sanitize=undefined)

# CTest starts tests in this order. The slowest come first, so that none is left to run alone.
add_subdirectory(tune)
# These start no thread, so the thread sanitizer could find nothing in them.
if(NOT CMAKE_CXX_FLAGS MATCHES "sanitize=thread")
  add_subdirectory(simulation)
  add_subdirectory(models)
  add_subdirectory(fuzz)
  add_subdirectory(routing)
endif()
add_subdirectory(packaging)
add_subdirectory(lint)
add_subdirectory(proxy)
add_subdirectory(client)
add_subdirectory(monitoring)
add_subdirectory(drill)
add_subdirectory(agent)
add_subdirectory(failover)
add_subdirectory(dependencies)
add_subdirectory(relay)
add_subdirectory(redis)
add_subdirectory(doctor)
add_subdirectory(subscription)
add_subdirectory(host)
add_subdirectory(net)
