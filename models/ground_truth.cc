#include "models/ground_truth.h"

#include "models/reported_faults.h"
#include "models/resources.h"

namespace precog::models {

void GroundTruth::observe(Instant now, const Sample& sample) {
  ending_.reset();
  if (!probe_) silence_.reset();
  if (const auto* silence = std::get_if<ProbePending>(&sample)) return take(now, *silence);
  if (const auto* answer = std::get_if<ProbeReply>(&sample)) return take(now, *answer);

  if (const auto* info = std::get_if<Info>(&sample)) {
    readings_.info = *info;
  } else if (const auto* contact = std::get_if<ConnectionStatus>(&sample)) {
    take(now, *contact);
  } else if (const auto* probe = std::get_if<WriteProbe>(&sample)) {
    write_probe_ = *probe;
  } else if (const auto* settings = std::get_if<Settings>(&sample)) {
    readings_.settings = *settings;
  } else {
    return;
  }
  judge_statements(now);
}

const Fault* GroundTruth::fault(Scope scope) const {
  if (scope == Scope::reads && silence_) return &*silence_;
  return stated_scopes_.has(scope) ? &stated_[static_cast<std::size_t>(scope)] : nullptr;
}

void GroundTruth::take(Instant now, const ProbePending& silence) {
  if (!is_serving(contact_.kind)) return;
  if (!probe_) {
    probe_.emplace();
    probe_sent_at_ = now - silence.age;
    confirmed_at_.reset();
  }
  probe_->observe(silence);
  judge_silence(now);
}

void GroundTruth::take(Instant now, const ProbeReply& answer) {
  if (!probe_) return;
  probe_->finish(answer.delay);
  judge_silence(now);
  ending_ = {probe_->longest(), probe_->confirmed()};
  // An age leaves out the agent's own pauses, in which the server may or may not have answered.
  if (silence_ || now - probe_sent_at_ < readings_.deadline || !probe_->confirmed()) {
    ending_->outlasted = silence_.has_value();
  }
  probe_.reset();
}

void GroundTruth::take(Instant /*now*/, const ConnectionStatus& contact) {
  contact_ = contact;
  reached_ |= is_reply(contact.kind);
  if (is_serving(contact.kind)) return;
  if (probe_) ending_ = {probe_->longest(), probe_->confirmed()};
  probe_.reset();
  readings_.info = {};
}

// Silence on the probe's own socket alone is no fault of the shard's.
void GroundTruth::judge_silence(Instant now) {
  if (!probe_->confirmed()) return;
  if (!confirmed_at_) confirmed_at_ = now;
  const Duration excess = probe_->age() - readings_.deadline;
  if (silence_ || excess < 0us) return;
  const bool queued = probe_->queueing() > probe_->longest().length;
  silence_ = Fault{.cause = queued ? "overload" : "stall",
                   .began = probe_sent_at_,
                   .fails_at = std::max(now - excess, *confirmed_at_),
                   .is_silence = true};
}

void GroundTruth::judge_statements(Instant now) {
  Scopes found;
  const auto note = [&](Scopes scopes, std::string_view cause) {
    for (const Scope scope : all_scopes) {
      if (!is_listed(scopes, scope) || found.has(scope)) continue;
      found |= {scope};
      if (stated_scopes_.has(scope)) continue;
      stated_[static_cast<std::size_t>(scope)] = {std::string{cause}, now, now};
    }
  };
  const Assessment contact = judge_contact(contact_, reached_, readings_.info);
  if (contact) note(contact->scopes, contact->cause);
  if (const Assessment writes = judge_writes(write_probe_, readings_)) {
    note(writes->scopes, writes->cause);
  }
  for (const Resource& resource : resources()) {
    if (resource.at_limit != Resource::AtLimit::refuses) continue;
    const auto usage = resource.measure(readings_);
    if (usage && usage->level >= usage->limit) note(resource.scopes, resource.cause);
  }
  stated_scopes_ = found;
}

}  // namespace precog::models
