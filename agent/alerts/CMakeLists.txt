precog_sources(precog_agent
  alerter.cc
  grouper.cc
  messages.cc
  outbox.cc
  role_alerts.cc
  http_poster.cc
  url.cc)
set_source_files_properties(http_poster.cc TARGET_DIRECTORY precog_agent
  PROPERTIES COMPILE_OPTIONS "${httplib_CFLAGS}")
target_link_libraries(precog_agent PRIVATE PkgConfig::uriparser)
