# Traces, model files and state files. The client library links none of this.
precog_component(trace
  batch_decoder.cc
  batch_encoder.cc
  learned_state_codec.cc
  model_file.cc
  record_framing.cc
  state_file.cc
  trace_reader.cc
  trace_writer.cc)
target_link_libraries(precog_trace PUBLIC precog_models PRIVATE PkgConfig::storage PkgConfig::toml)
precog_add_messages(precog_trace ${PROJECT_SOURCE_DIR}/proto precog/v1/stored.proto)
