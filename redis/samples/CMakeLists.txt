# Turns a server's replies into samples. A target of its own, so that clients do not link the models.
precog_component(redis_samples
  info_parser.cc
  latency_reports.cc)
target_link_libraries(precog_redis_samples PUBLIC precog_models precog_redis)
