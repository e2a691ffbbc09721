# The page's files become string literals. That happens now, and again when one changes.
set(assets "")
foreach(name index.html icon.svg page.css page.js charts.js dom.js fleet.js shard.js format.js)
  file(READ page/${name} content)
  string(APPEND assets "    {\"${name}\", R\"asset(${content})asset\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/${name})
endforeach()
file(CONFIGURE OUTPUT assets.cc @ONLY CONTENT [[
#include "agent/http/assets.h"

std::span<const precog::agent::Asset> precog::agent::page_assets() {
  static constexpr Asset all[] = {
@assets@  };
  return all;
}
]])

precog_sources(precog_agent
  ${CMAKE_CURRENT_BINARY_DIR}/assets.cc
  shard_stats.cc
  cut_log.cc
  metrics.cc
  status_server.cc
  page_data.cc
  server.cc
  shard_time_series.cc)
set_source_files_properties(status_server.cc TARGET_DIRECTORY precog_agent
  PROPERTIES COMPILE_DEFINITIONS PRECOG_VERSION="${PROJECT_VERSION}")
set_source_files_properties(server.cc TARGET_DIRECTORY precog_agent
  PROPERTIES COMPILE_OPTIONS "${httplib_CFLAGS}")
target_link_libraries(precog_agent PRIVATE ${httplib_LINK_LIBRARIES} PkgConfig::prometheus)
