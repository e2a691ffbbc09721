# A target of its own, so that only the programs that use PostgreSQL link libpq.
precog_component(postgres_session
  postgres_session.cc)
target_link_libraries(precog_postgres_session PUBLIC precog_common PkgConfig::libpq)
