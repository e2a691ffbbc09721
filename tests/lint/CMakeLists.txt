# tidy_test.py needs clang-tidy, so `./dev lint` runs it. Sanitizers make no difference to either.
if(CMAKE_BUILD_TYPE STREQUAL Release)
  add_test(NAME "lint: planted violations of the layers are refused"
           COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/layers_test.py)
  set_tests_properties("lint: planted violations of the layers are refused" PROPERTIES
    LABELS lint ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER} ${CMAKE_CXX_COMPILER_ARG1}")
endif()
