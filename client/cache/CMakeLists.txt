precog_component(cache cache.cc)
target_link_libraries(precog_cache PUBLIC precog_store)
