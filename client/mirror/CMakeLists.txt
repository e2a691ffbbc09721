precog_component(mirror
  mirror.cc)
target_link_libraries(precog_mirror PUBLIC precog_store)
