precog_tests(client
  SOURCES agent_test.cc discovery_test.cc mirror_test.cc store_test.cc resilience_test.cc
          cache_invalidation_test.cc mirror_freshness_test.cc mirror_restart_test.cc
          wrong_cut_test.cc
  LIBRARIES precog_postgres precog_postgres_session precog_lab)

add_executable(mirror_writer mirror_writer.cc)
target_link_libraries(mirror_writer PRIVATE precog_postgres)

# The Python example gets its modules from the proto alone.
find_program(GRPC_PYTHON_PLUGIN grpc_python_plugin REQUIRED)
set(proto ${PROJECT_SOURCE_DIR}/proto)
add_custom_command(
  OUTPUT precog/v1/verdicts_pb2.py precog/v1/verdicts_pb2_grpc.py
  COMMAND protobuf::protoc -I ${proto} --python_out=. --grpc_out=.
          --plugin=protoc-gen-grpc=${GRPC_PYTHON_PLUGIN} precog/v1/verdicts.proto
  DEPENDS ${proto}/precog/v1/verdicts.proto)
add_custom_target(python_modules DEPENDS precog/v1/verdicts_pb2.py)

target_compile_definitions(client_tests PRIVATE
  PYTHON_EXAMPLE="${PROJECT_SOURCE_DIR}/examples/python/guard.py"
  PYTHON_MODULES="${CMAKE_CURRENT_BINARY_DIR}")
add_dependencies(client_tests precog example-gate example-store mirror_writer python_modules)

add_test(NAME "client: the examples build against the installed package"
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package_test.sh ${PROJECT_BINARY_DIR}
                 ${PROJECT_SOURCE_DIR} "-DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS}")
