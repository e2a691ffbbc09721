precog_tests(models
  SOURCES engine_test.cc exhaustion_test.cc overload_test.cc queueing_server.cc
          reported_faults_test.cc simulated_shard.cc stall_test.cc
  LIBRARIES precog_models)
set_source_files_properties(queueing_server.cc simulated_shard.cc
  PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
