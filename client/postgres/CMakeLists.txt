precog_component(postgres postgres_store.cc session.cc)
target_link_libraries(precog_postgres PUBLIC precog_client PRIVATE PkgConfig::libpq)
