precog_component(common
  printable.cc
  text.cc
  file_io.cc)
target_link_libraries(precog_common PRIVATE OpenSSL::Crypto PkgConfig::grpc)
