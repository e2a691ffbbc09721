add_executable(client_bench EXCLUDE_FROM_ALL client_bench.cc store_overload.cc store_race.cc)
target_link_libraries(client_bench PRIVATE precog_client precog_lab PkgConfig::hiredis)

add_executable(failover_bench EXCLUDE_FROM_ALL failover_bench.cc)
target_link_libraries(failover_bench PRIVATE precog_lab)

add_library(precog_bench STATIC EXCLUDE_FROM_ALL fetch.cc line_feed.cc rig.cc usage.cc)
target_link_libraries(precog_bench PUBLIC precog_agent precog_lab)

add_executable(agent_bench EXCLUDE_FROM_ALL
  agent_bench.cc
  calm.cc
  detection.cc
  doctor.cc
  foresight.cc
  forks.cc
  soak.cc)
target_link_libraries(agent_bench PRIVATE precog_bench precog_drill)

foreach(name tuning defaults)
  add_executable(${name}_bench EXCLUDE_FROM_ALL ${name}_bench.cc workload.cc)
  target_link_libraries(${name}_bench PRIVATE precog_lab precog_tune)
endforeach()
target_compile_definitions(defaults_bench
  PRIVATE PRECOG_DEFAULTS_FILE="${PROJECT_SOURCE_DIR}/models/defaults.h")

add_executable(monitor_bench EXCLUDE_FROM_ALL monitor_bench.cc)
target_link_libraries(monitor_bench PRIVATE precog_bench)

add_executable(fleet_bench EXCLUDE_FROM_ALL fleet_bench.cc simulated_hosts.cc)
target_link_libraries(fleet_bench PRIVATE precog_bench precog_proto)
