precog_component(cache
  cache.cc
  delete_queue.cc
  invalidator.cc)
target_link_libraries(precog_cache PUBLIC precog_store)
