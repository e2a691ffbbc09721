# Replay, hindsight and the tuner.
precog_component(tune
  excerpts.cc
  pages.cc
  recordings.cc
  replay.cc
  score.cc
  scorer.cc
  search.cc
  timelines.cc
  tuner.cc
  wording.cc)
target_link_libraries(precog_tune PUBLIC precog_trace precog_report PkgConfig::grpc)
