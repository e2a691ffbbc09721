# Replays traces, scores the verdicts and tunes the parameters.
precog_component(tune
  late_probe_log.cc
  html_report.cc
  recordings.cc
  replay.cc
  score.cc
  scorer.cc
  search.cc
  timelines.cc
  tuner.cc
  result_text.cc)
target_link_libraries(precog_tune PUBLIC precog_trace precog_report PkgConfig::grpc)
