precog_component(postgres
  postgres_store.cc session_pool.cc)
target_link_libraries(precog_postgres PUBLIC precog_client PRIVATE precog_postgres_session)
