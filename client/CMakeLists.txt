precog_component(client store.cc)
target_link_libraries(precog_client PUBLIC precog_store precog_subscription PRIVATE precog_cache precog_mirror)

add_subdirectory(gate)
add_subdirectory(store)
add_subdirectory(cache)
add_subdirectory(mirror)
add_subdirectory(postgres)
