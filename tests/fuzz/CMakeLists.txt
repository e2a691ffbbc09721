precog_tests(fuzz SOURCES parsers_test.cc LIBRARIES precog_cli precog_lab)
target_compile_definitions(fuzz_tests PRIVATE FIXTURES="${PROJECT_SOURCE_DIR}/tests/tune/fixtures/")
