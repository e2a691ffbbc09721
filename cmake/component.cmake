# Each source that uses std::format, Asio or gRPC would compile them afresh for seconds, so the
# sources of one folder are compiled as one unit. Their file-local names must differ.
option(CMAKE_UNITY_BUILD "Compile the sources of each folder as one unit" ON)
# GCC takes a source that is included in such a unit for a header, and warns as it would there.
if(CMAKE_UNITY_BUILD)
  add_compile_options(-Wno-subobject-linkage)
endif()

# A target whose precompiled header others reuse: the standard library, which would take a third of
# the build to parse, and any further headers given. Its users must have its optimisation level.
function(precog_precompiled name)
  file(CONFIGURE OUTPUT ${name}.cc CONTENT "")
  add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cc)
  target_precompile_headers(${name} PRIVATE
    <algorithm> <atomic> <chrono> <cmath> <condition_variable> <deque> <expected> <filesystem>
    <format> <fstream> <functional> <future> <list> <map> <memory> <mutex> <optional> <print>
    <random> <ranges> <set> <span> <thread> <unordered_map> <variant> <vector> ${ARGN})
endfunction()
precog_precompiled(precog_headers)

# Makes a target use the header that `provider` precompiles, unless precompiling is switched off.
function(precog_reuse_precompiled target provider)
  if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_precompile_headers(${target} REUSE_FROM ${provider})
  endif()
endfunction()

# Adds sources to a target, with one unit for each folder.
function(precog_sources target)
  target_sources(${target} PRIVATE ${ARGN})
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  foreach(source ${ARGN})
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# A static library named precog_<name>. Private headers are included by their path from the root
# of the tree; headers under <folder>/include are public, and are included as <precog/...>.
function(precog_component name)
  add_library(precog_${name} STATIC)
  precog_sources(precog_${name} ${ARGN})
  precog_reuse_precompiled(precog_${name} precog_headers)
  target_include_directories(precog_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/include)
    target_include_directories(precog_${name}
      PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
  endif()
endfunction()

# The linter needs the generated headers and nothing compiled. protoc need not wait for libraries.
set(CMAKE_ADD_CUSTOM_COMMAND_DEPENDS_EXPLICIT_ONLY ON)
add_custom_target(generated_headers DEPENDS ${PROJECT_BINARY_DIR}/generated/precog/v1/verdicts.pb.h)

# Compiles `path`, a .proto file under the folder `root`, into the target. Its header is included by
# that path, as in <tools/cli/output.pb.h>. With SERVICE after the path, so is its .grpc.pb.h.
function(precog_add_messages target root path)
  set(generated ${PROJECT_BINARY_DIR}/generated)
  string(REGEX REPLACE "proto$" "pb" stem ${generated}/${path})
  set(outputs ${stem}.cc ${stem}.h)
  if(SERVICE IN_LIST ARGN)
    string(REGEX REPLACE "pb$" "grpc.pb" service ${stem})
    list(APPEND outputs ${service}.cc ${service}.h)
    set(plugin --grpc_out=${generated} --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN})
  endif()
  add_custom_command(
    OUTPUT ${outputs}
    COMMAND protobuf::protoc -I ${root} --cpp_out=${generated} ${plugin} ${path}
    DEPENDS ${root}/${path})
  target_sources(${target} PRIVATE ${outputs})
  target_include_directories(${target} SYSTEM PUBLIC ${generated})
  target_link_libraries(${target} PUBLIC protobuf::libprotobuf)
  string(MAKE_C_IDENTIFIER ${path} messages)
  add_custom_target(${messages} DEPENDS ${stem}.h)
  add_dependencies(generated_headers ${messages})
  add_dependencies(${target} ${messages})
endfunction()

# For every source that includes struct.pb.h. Protobuf's header adds members to its maps when it
# sees the thread sanitizer, and Debian's library has none. libstdc++ must go on seeing it.
function(precog_uses_protobuf_maps)
  if(CMAKE_CXX_FLAGS MATCHES "sanitize=thread")
    set_source_files_properties(${ARGN}
      PROPERTIES SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS "-U__SANITIZE_THREAD__;-D_GLIBCXX_TSAN=1")
  endif()
endfunction()
