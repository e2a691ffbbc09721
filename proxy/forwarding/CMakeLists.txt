# The proxy's data path. It needs neither the agent nor gRPC.
precog_component(forwarding
  backend.cc
  byte_queue.cc
  client.cc
  commands.cc
  cut_gate.cc
  event_loop.cc
  forwarder.cc
  late_deletions.cc
  login.cc
  pool.cc
  reply_framer.cc
  request_framer.cc
  request_reader.cc
  session.cc
  session_login.cc
  session_outage.cc
  socket.cc
  upstream.cc
  worker.cc)
target_link_libraries(precog_forwarding
  PUBLIC precog_redis precog_routing PRIVATE PkgConfig::hiredis)
