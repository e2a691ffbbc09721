# Traces, model files and state files. The client library links none of this.
precog_component(formats
  batch_decoder.cc
  batch_encoder.cc
  memory_codec.cc
  model_file.cc
  record.cc
  state_file.cc
  trace_reader.cc
  trace_writer.cc
  whole_file.cc)
precog_add_messages(precog_formats ${PROJECT_SOURCE_DIR}/proto precog/v1/stored.proto)
target_link_libraries(precog_formats
  PUBLIC precog_models
  PRIVATE PkgConfig::storage PkgConfig::toml fmt::fmt)
