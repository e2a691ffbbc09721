precog_tests(drill
  SOURCES program_test.cc results_test.cc scenario_test.cc scoring_test.cc strategies_test.cc
  LIBRARIES precog_drill)
target_compile_definitions(drill_tests PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_dependencies(drill_tests precog-drill)
