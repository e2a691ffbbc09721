precog_tests(drill
  SOURCES strategies_test.cc figures_test.cc program_test.cc results_test.cc
  LIBRARIES precog_drill)
target_compile_definitions(drill_tests PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_dependencies(drill_tests precog-drill)
