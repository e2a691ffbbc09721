precog_component(client
  store.cc
  store_values.cc)
target_link_libraries(precog_client PUBLIC precog_store precog_subscription PRIVATE precog_mirror)

add_subdirectory(gate)
add_subdirectory(store)
add_subdirectory(mirror)
add_subdirectory(postgres)
