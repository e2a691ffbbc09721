#include "agent/recording/latest_samples.h"

#include "models/reported_faults.h"

namespace precog::agent {
namespace {

using namespace models;

template <typename... Kinds>
bool is_one_of(const Sample& sample) {
  return (std::holds_alternative<Kinds>(sample) || ...);
}

}  // namespace

void LatestSamples::note(const Sample& sample) {
  if (is_one_of<NewClientStatus, KeyProbeResult, WriteProbeResult, Info, ServerConfig, HostStats>(
          sample))
    readings_[sample.index()] = sample;
  if (is_one_of<ProbeReply, ConnectionStatus>(sample)) pending_.reset();
  if (const auto* pending = std::get_if<ProbePending>(&sample)) pending_ = *pending;
  if (const auto* connection = std::get_if<ConnectionStatus>(&sample)) {
    connection_ = *connection;
    reached_ |= server_replied(connection->kind);
  }
}

std::vector<Sample> LatestSamples::samples() const {
  std::vector<Sample> samples;
  if (reached_) samples.emplace_back(ConnectionStatus{ConnectionStatus::Kind::serving});
  for (const auto& [kind, reading] : readings_) samples.push_back(reading);
  // After the readings, because a lost connection invalidates them.
  if (connection_) samples.emplace_back(*connection_);
  if (pending_) samples.emplace_back(*pending_);
  return samples;
}

}  // namespace precog::agent
