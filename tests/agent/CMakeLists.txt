precog_tests(agent
  SOURCES config_test.cc control_test.cc discovery_test.cc endurance_test.cc faults_test.cc
          new_client_test.cc parsing_test.cc probe_keys_test.cc redis_access_test.cc
          security_test.cc serving_test.cc systemd_notifier_test.cc
  LIBRARIES precog_agent precog_control precog_lab precog_proto PkgConfig::hiredis)
add_dependencies(agent_tests precog)
