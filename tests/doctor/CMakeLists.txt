precog_tests(doctor
  SOURCES checks_test.cc program_test.cc
  LIBRARIES precog_doctor precog_cli precog_lab)
add_dependencies(doctor_tests precog)
precog_uses_protobuf_maps(program_test.cc)
