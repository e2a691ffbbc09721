precog_component(transport
  address.cc
  blocking_connection.cc
  certificates.cc
  channel.cc
  connection.cc
  info.cc
  informant.cc
  printable.cc
  resolve.cc
  resp.cc
  text.cc
  tls.cc
  topology.cc
  topology_watcher.cc)
target_link_libraries(precog_transport
  PUBLIC fmt::fmt Threads::Threads
  PRIVATE OpenSSL::SSL PkgConfig::grpc PkgConfig::hiredis PkgConfig::uriparser)
