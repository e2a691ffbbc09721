# A static library named precog_<name>. Private headers are included by their path from the root
# of the tree; headers under <folder>/include are public, and are included as <precog/...>.
function(precog_component name)
  add_library(precog_${name} STATIC ${ARGN})
  target_include_directories(precog_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/include)
    target_include_directories(precog_${name}
      PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
  endif()
endfunction()
