precog_component(net
  address.cc
  certificates.cc
  channel.cc
  connect.cc
  resolve.cc
  tls.cc)
target_link_libraries(precog_net
  PUBLIC precog_common Threads::Threads
  PRIVATE OpenSSL::SSL PkgConfig::grpc PkgConfig::uriparser)

add_subdirectory(postgres)
