precog_component(common
  printable.cc
  text.cc
  whole_file.cc)
target_link_libraries(precog_common PRIVATE OpenSSL::Crypto PkgConfig::grpc)
