precog_component(host
  cgroups.cc
  data_directory.cc
  host_reader.cc
  local_process.cc
  mounts.cc
  proc_files.cc)
target_link_libraries(precog_host PUBLIC precog_models)
