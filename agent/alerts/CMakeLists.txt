precog_sources(precog_agent
  alerter.cc
  grouper.cc
  messages.cc
  outbox.cc
  post.cc
  url.cc)
set_source_files_properties(post.cc TARGET_DIRECTORY precog_agent
  PROPERTIES COMPILE_OPTIONS "${httplib_CFLAGS}")
target_link_libraries(precog_agent PRIVATE PkgConfig::uriparser)
