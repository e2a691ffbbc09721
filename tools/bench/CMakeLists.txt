# Each is built on request. The linter compiles them all, so none goes stale.
set_directory_properties(PROPERTIES EXCLUDE_FROM_ALL ON)
add_custom_target(benchmarks)

function(precog_benchmark name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name}_bench)
  precog_sources(${name}_bench ${name}_bench.cc ${arg_SOURCES})
  precog_reuse_precompiled(${name}_bench precog_headers)
  target_link_libraries(${name}_bench PRIVATE precog_lab ${arg_LIBRARIES})
  add_dependencies(benchmarks ${name}_bench)
endfunction()

precog_component(bench
  agent_fixture.cc
  http_get.cc
  measure.cc
  process_usage.cc
  timed_output.cc
  workload.cc)
target_link_libraries(precog_bench PUBLIC precog_agent precog_lab)

precog_benchmark(agent
  SOURCES detection.cc doctor_cost.cc forecasts.cc fork_forecasts.cc needless_cuts.cc soak.cc
  LIBRARIES precog_bench precog_drill)
precog_benchmark(client SOURCES store_overload.cc store_vs_hiredis.cc LIBRARIES PkgConfig::hiredis)
precog_benchmark(defaults LIBRARIES precog_bench precog_tune)
target_compile_definitions(defaults_bench
  PRIVATE PRECOG_DEFAULTS_FILE="${PROJECT_SOURCE_DIR}/models/defaults.h")
precog_benchmark(failover)
precog_benchmark(fleet SOURCES simulated_hosts.cc LIBRARIES precog_bench precog_proto)
precog_benchmark(monitor LIBRARIES precog_bench)
precog_benchmark(proxy
  SOURCES proxy_memory.cc proxy_process.cc proxy_speed.cc LIBRARIES precog_bench)
precog_benchmark(tuning LIBRARIES precog_bench precog_tune)
