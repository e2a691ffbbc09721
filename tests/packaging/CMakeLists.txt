# Only an optimised build is packaged.
if(CMAKE_BUILD_TYPE STREQUAL Release)
  add_test(NAME "packaging: the .deb, unpacked elsewhere, watches a real server and delivers a cut"
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/deb_test.sh ${PROJECT_BINARY_DIR})
endif()
