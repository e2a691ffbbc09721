precog_component(mirror
  check_state.cc
  mirror.cc
  pending_keys.cc
  repairer.cc
  restart_checker.cc
  versioned_copy.cc)
target_link_libraries(precog_mirror PUBLIC precog_store)
