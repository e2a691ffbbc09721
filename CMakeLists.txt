cmake_minimum_required(VERSION 4.4)
project(precog VERSION 0.1.0 LANGUAGES CXX)

include(cmake/compiler.cmake)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
# Designated initialisers leave members at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
# Debian's Abseil includes <ciso646>, whose #warning GCC prints even from a system header.
add_compile_options(-Wno-cpp)
# For every target, so that all can share one precompiled header. hiredis asks for the second.
add_compile_options(-fPIC -D_FILE_OFFSET_BITS=64)

option(BUILD_TESTING "Build the tests" ON)

include(GNUInstallDirs)
# What names no component goes into the .deb.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME agent)
include(cmake/dependencies.cmake)
include(cmake/component.cmake)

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
add_subdirectory(tools)

include(cmake/package.cmake)
add_subdirectory(packaging)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
