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
  if (is_one_of<WriteProbe, Info, Settings, Host>(sample)) readings_[sample.index()] = sample;
  if (is_one_of<ProbeReply, ConnectionStatus>(sample)) silence_.reset();
  if (const auto* silence = std::get_if<ProbePending>(&sample)) silence_ = *silence;
  if (const auto* contact = std::get_if<ConnectionStatus>(&sample)) {
    contact_ = *contact;
    reached_ |= is_reply(contact->kind);
  }
}

std::vector<Sample> LatestSamples::samples() const {
  std::vector<Sample> samples;
  if (reached_) samples.emplace_back(ConnectionStatus{ConnectionStatus::Kind::serving});
  for (const auto& [kind, reading] : readings_) samples.push_back(reading);
  // After the readings, since a lost contact voids them.
  if (contact_) samples.emplace_back(*contact_);
  if (silence_) samples.emplace_back(*silence_);
  return samples;
}

}  // namespace precog::agent
