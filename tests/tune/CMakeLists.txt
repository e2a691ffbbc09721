precog_tests(tune
  SOURCES formats_test.cc recording_test.cc scoring_test.cc
  LIBRARIES precog_agent precog_lab precog_tune)
target_compile_definitions(tune_tests PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures/")
add_dependencies(tune_tests precog)
