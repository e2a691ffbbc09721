precog_component(doctor
  acl_users.cc
  command_checks.cc
  diagnosis.cc
  durability_checks.cc
  facts.cc
  gather.cc
  host_checks.cc
  host_facts.cc
  query_session.cc
  server_checks.cc)
target_link_libraries(precog_doctor PUBLIC precog_host precog_redis_samples)
