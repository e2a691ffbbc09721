# This folder also builds on its own, against an installed precog:
#   cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=<prefix>
cmake_minimum_required(VERSION 4.4)
project(precog_examples LANGUAGES CXX)

if(NOT TARGET precog::client)
  find_package(precog 0.1 REQUIRED COMPONENTS postgres)
endif()
find_package(PkgConfig REQUIRED)
pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)

add_executable(example-gate gate.cc)
target_link_libraries(example-gate PRIVATE precog::client PkgConfig::hiredis)

add_executable(example-store store.cc)
target_link_libraries(example-store PRIVATE precog::postgres)
