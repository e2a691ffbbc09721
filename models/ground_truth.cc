#include "models/ground_truth.h"

#include <utility>

#include "models/resources.h"
#include "models/stall_model.h"

namespace precog::models {

void GroundTruth::observe(Instant now, const Sample& sample) {
  probe_outcome_.reset();
  if (!probe_) timeout_.reset();
  if (const auto* pending = std::get_if<ProbePending>(&sample)) return handle(now, *pending);
  if (const auto* reply = std::get_if<ProbeReply>(&sample)) return handle(now, *reply);

  if (const auto* info = std::get_if<Info>(&sample)) {
    reported_.observe(now, *info, readings_.info);
    readings_.info = *info;
  } else if (const auto* status = std::get_if<ConnectionStatus>(&sample)) {
    handle(*status);
  } else if (const auto* probe = std::get_if<WriteProbeResult>(&sample)) {
    reported_.observe(*probe);
  } else if (const auto* keys = std::get_if<KeyProbeResult>(&sample)) {
    reported_.observe(*keys);
  } else if (const auto* new_client = std::get_if<NewClientStatus>(&sample)) {
    reported_.observe(*new_client);
  } else if (const auto* settings = std::get_if<ServerConfig>(&sample)) {
    readings_.settings = *settings;
  } else {
    return;
  }
  check_reported_faults(now);
}

const Fault* GroundTruth::fault(Scope scope) const {
  if (scope == Scope::reads && timeout_) return &*timeout_;
  return reported_scopes_.has(scope) ? &reported_by_scope_[std::to_underlying(scope)] : nullptr;
}

void GroundTruth::handle(Instant now, const ProbePending& pending) {
  if (!reported_.serving()) return;
  if (!probe_) {
    probe_.emplace(std::exchange(backlog_, {}));
    probe_sent_at_ = now - pending.age;
    confirmed_at_.reset();
  }
  probe_->observe(pending);
  check_timeout(now);
}

void GroundTruth::handle(Instant now, const ProbeReply& reply) {
  backlog_ = {};
  if (!probe_) return;
  probe_->finish(reply.delay);
  backlog_ = probe_->backlog(max_probe_deadlines * readings_.deadline);
  check_timeout(now);
  probe_outcome_ = {probe_->longest(), probe_->confirmed()};
  // A probe's age excludes the agent's own pauses. If the deadline passed during one, it is unknown
  // whether the server answered in time.
  if (timeout_ || now - probe_sent_at_ < readings_.deadline || !probe_->confirmed()) {
    probe_outcome_->outlasted = timeout_.has_value();
  }
  probe_.reset();
}

void GroundTruth::handle(const ConnectionStatus& status) {
  reported_.observe(status);
  if (is_serving(status.kind)) return;
  if (probe_) probe_outcome_ = {probe_->longest(), probe_->confirmed()};
  probe_.reset();
  readings_.info = {};
}

// An unconfirmed delay may be a problem of the probe's own socket, and is not a fault of the shard.
void GroundTruth::check_timeout(Instant now) {
  if (!probe_->confirmed()) return;
  if (!confirmed_at_) confirmed_at_ = now;
  const Duration excess = probe_->age() - readings_.deadline;
  if (timeout_ || excess < 0us) return;
  const bool queued = probe_->queueing() > probe_->longest().length;
  timeout_ = Fault{.cause = queued ? "overload" : "stall",
                   .began = probe_sent_at_,
                   .fails_at = std::max(now - excess, *confirmed_at_),
                   .is_timeout = true};
}

void GroundTruth::check_reported_faults(Instant now) {
  Scopes found;
  const auto note = [&](Scopes scopes, std::string_view cause) {
    for (const Scope scope : all_scopes) {
      if (!is_listed(scopes, scope) || found.has(scope)) continue;
      found |= {scope};
      if (reported_scopes_.has(scope)) continue;
      reported_by_scope_[std::to_underlying(scope)] = {std::string{cause}, now, now};
    }
  };
  if (const Assessment connection = reported_.assess_connection(readings_.info)) {
    note(connection->scopes, connection->cause);
  }
  if (const Assessment writes = reported_.assess_writes(readings_)) {
    note(writes->scopes, writes->cause);
  }
  for (const Resource& resource : resources()) {
    if (resource.at_limit != Resource::AtLimit::refuses) continue;
    const auto usage = resource.measure(readings_);
    if (usage && usage->level >= usage->limit) note(resource.scopes, resource.cause);
  }
  reported_scopes_ = found;
}

}  // namespace precog::models
