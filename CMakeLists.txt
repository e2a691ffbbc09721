cmake_minimum_required(VERSION 4.4)
project(precog VERSION 0.1.0 LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
option(BUILD_TESTING "Build the tests" ON)

include(GNUInstallDirs)
# What names no component goes into the .deb.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME agent)

include(cmake/compiler.cmake)
include(cmake/runtime.cmake)
include(cmake/dependencies.cmake)
include(cmake/component.cmake)
include(cmake/targets.cmake)

add_subdirectory(common)
add_subdirectory(proto)
add_subdirectory(models)
add_subdirectory(host)
add_subdirectory(trace)
add_subdirectory(net)
add_subdirectory(redis)
add_subdirectory(routing)
add_subdirectory(subscription)
add_subdirectory(client)
add_subdirectory(agent)
add_subdirectory(proxy)
add_subdirectory(tools)

include(cmake/package.cmake)
add_subdirectory(packaging)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()

precog_write_targets()
