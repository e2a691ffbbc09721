# The plain structs are a separate target so that models/ can use them without protobuf.
precog_component(verdict update.cc verdict.cc)
target_link_libraries(precog_verdict PUBLIC precog_common)

set(generated ${PROJECT_BINARY_DIR}/generated)
set(stem ${generated}/precog/v1/verdicts)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${stem}.pb.cc ${stem}.pb.h ${stem}.grpc.pb.cc ${stem}.grpc.pb.h
  COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=${generated}
          --grpc_out=${generated} --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN}
          precog/v1/verdicts.proto
  DEPENDS precog/v1/verdicts.proto)

precog_component(proto wire.cc ${stem}.pb.cc ${stem}.grpc.pb.cc)
target_include_directories(precog_proto SYSTEM PUBLIC $<BUILD_INTERFACE:${generated}>)
target_link_libraries(precog_proto PUBLIC precog_verdict protobuf::libprotobuf PkgConfig::grpc)

precog_component(control)
precog_add_messages(precog_control ${CMAKE_CURRENT_SOURCE_DIR} precog/v1/control.proto SERVICE)
target_link_libraries(precog_control PUBLIC PkgConfig::grpc)

install(FILES precog/v1/control.proto precog/v1/verdicts.proto
        DESTINATION ${CMAKE_INSTALL_DATADIR}/precog/proto/precog/v1)
