precog_component(host
  host_reader.cc
  local_process.cc
  proc_files.cc)
target_link_libraries(precog_host PUBLIC precog_models)
