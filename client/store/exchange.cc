#include "client/store/exchange.h"

#include <algorithm>

#include "common/clock.h"

namespace precog::client {
namespace {

using Kind = ConnectionError::Kind;

// A trial during a cut is expected to go unanswered, so it gets this share of the time.
constexpr double trial_share = 1.0 / 6;
// What one slow shard may cost the others of a pipeline.
constexpr double prompt_share = 1.0 / 20;
// A connection that was used more recently is not worth a system call to check.
constexpr Duration trusted_idleness = 1ms;
// Watching for a cut costs a round trip 5%. A connection reused this soon is working flat out, so
// it starts to watch only once its reply is a few milliseconds late.
constexpr Duration back_to_back = 20us;

using Word = std::array<std::string_view, 1>;

}  // namespace

Exchange::Exchange(ShardGate& gate, Pool& pool, const RequestOptions& terms, const Permit& permit,
                   std::optional<Duration> timeout, std::span<const Command> commands,
                   std::span<Result> results)
    : gate_{gate},
      pool_{pool},
      terms_{terms},
      permit_{permit},
      commands_{commands},
      results_{results},
      tests_cut_{permit.reason == Reason::cut},
      interrupt_{terms.intent.scope == Scope::reads && terms.intent.has_fallback && !tests_cut_
                     ? gate.cut_descriptor()
                     : -1},
      timeout_{timeout},
      budget_{terms.budget} {
  if (!tests_cut_) return;
  const auto now = clock_now();
  budget_ = {now, std::min(budget_.ends, now + scaled(budget_.length(), trial_share))};
}

template <typename Step>
void Exchange::guarded(Step step) {
  try {
    if (permit_ && !ended_) step();
  } catch (const ConnectionError& error) {
    const bool was_stale = lease_->link && !outcome_.sent;
    lease_->link.reset();
    lease_->sent_at.reset();
    note_error(error);
    if (was_stale) outcome_ = {.reason = Reason::connection, .ask_again = true};
    ended_ = true;
  }
}

void Exchange::send_ahead() {
  guarded([&] {
    if (!take_place(true) || !prepare()) return;
    send();
    lease_->link->connection.flush();
  });
}

bool Exchange::collect_promptly() {
  guarded([&] {
    if (!outcome_.sent) return;
    const Instant until = routing::TimeBudget{began_, give_up_}.at(prompt_share);
    if (clock_now() < until) expect_prompt_reply();
    ended_ = collect(until);
  });
  return outcome_.answers == results_.size();
}

Exchange::Outcome Exchange::finish() {
  if (!permit_) return {.reason = permit_.reason};
  guarded([&] {
    if (!outcome_.sent) {
      if (!take_place(false) || !prepare()) return;
      send();
      expect_prompt_reply();
    }
    if (collect(give_up_)) return;
    // Left open, an abandoned BRPOP would take an element that nobody receives.
    if (terms_.blocks) lease_->link.reset();
    note_silence();
  });
  lease_.reset();
  gate_.report(permit_, outcome_.cluster_down ? Attempt::withdrawn : outcome_.attempt);
  return std::move(outcome_);
}

bool Exchange::take_place(bool only_if_idle) {
  Intent connecting = terms_.intent;
  connecting.scope = Scope::connects;
  const Permit to_connect = gate_.check(connecting, budget_.ends);
  lease_.emplace(pool_,
                 Pool::Request{.budget = budget_,
                               .writes = terms_.intent.scope != Scope::reads,
                               .blocks = terms_.blocks,
                               .may_connect = static_cast<bool>(to_connect),
                               .has_way_out = terms_.intent.has_fallback || terms_.intent.sheddable,
                               .only_if_idle = only_if_idle});
  const Reason refusal = lease_->refusal;
  outcome_.reason = refusal == Reason::connection ? to_connect.reason : refusal;
  outcome_.ask_again = refusal == Reason::cut;
  began_ = clock_now();
  give_up_ = timeout_ && !terms_.blocks ? std::min(budget_.ends, began_ + *timeout_) : budget_.ends;
  return refusal == Reason::none;
}

// Leaves the lease with a connection on which the next reply will be ours.
bool Exchange::prepare() {
  if (!lease_->link) {
    lease_->link =
        std::make_unique<Pool::Link>(BlockingConnection{pool_.settings(), give_up_, interrupt_});
    return true;
  }
  Pool::Link& link = *lease_->link;
  for (; link.owed > 0; --link.owed) {
    if (link.connection.receive(give_up_, interrupt_)) continue;
    note_silence();
    return false;
  }
  link.connection.require_silence();
  // The server may have hung up meanwhile. Finding out now spares a write an unknown outcome.
  if (began_ - link.returned_at > trusted_idleness && link.connection.has_input()) {
    throw ConnectionError{Kind::closed, "the server closed the connection"};
  }
  return true;
}

void Exchange::send() {
  // Out of the lease while it is being filled, so that no exception can pool half a batch.
  auto filling = std::move(lease_->link);
  // Only reads that allow a replica may be READONLY: a demoted primary would answer the others.
  switching_ = std::exchange(filling->readonly, terms_.readonly) != terms_.readonly;
  if (switching_) filling->connection.queue(Word{terms_.readonly ? "READONLY" : "READWRITE"});
  for (const Command command : commands_) {
    if (terms_.asking) filling->connection.queue(Word{"ASKING"});
    filling->connection.queue(command);
  }
  filling->owed = (switching_ ? 1 : 0) + (terms_.asking ? 2 : 1) * commands_.size();
  filling->owed_from = filling->connection.bytes_received();
  filling->owes_write = terms_.intent.scope != Scope::reads;
  lease_->link = std::move(filling);
  lease_->sent_at = began_;
  outcome_ = {.attempt = Attempt::answered, .sent = true};
}

void Exchange::expect_prompt_reply() {
  if (interrupt_ >= 0 && began_ - lease_->link->returned_at >= back_to_back) return;
  lease_->link->connection.expect_prompt_reply(give_up_);
}

// Returns whether every reply has come.
bool Exchange::collect(Instant until) {
  Pool::Link& link = *lease_->link;
  while (link.owed > 0) {
    auto reply = link.connection.receive(until, interrupt_);
    if (!reply) return false;
    --link.owed;
    const bool answers_asking = terms_.asking && link.owed % 2 == 1;
    if (std::exchange(switching_, false)) {
      if (reply->is_error()) link.readonly = !terms_.readonly;
    } else if (!answers_asking) {
      accept(*std::move(reply), results_[outcome_.answers++]);
    }
  }
  return true;
}

void Exchange::accept(Reply reply, Result& result) {
  using Status = Result::Status;
  const bool may_have_run = result.status == Status::unknown && terms_.intent.scope != Scope::reads;
  result.status = reply.type == Reply::Type::nil ? Status::no_such_key : Status::ok;
  result.source = Result::Source::primary;
  result.reason = Reason::none;
  result.detail.clear();
  result.stale = terms_.intent.scope == Scope::reads && gate_.data_lost();
  if (reply.is_error()) {
    const bool refused = attempt_of_error(reply.text) == Attempt::not_run;
    if (refused) outcome_.attempt = Attempt::not_run;
    if (reply.error_code() == "CLUSTERDOWN") outcome_.cluster_down = true;
    if (refused || reply.error_code() == "OOM") {
      result.reason = outcome_.reason = Reason::unavailable;
    }
    result.status = may_have_run ? Status::unknown : Status::error;
  }
  result.reply = std::move(reply);
}

void Exchange::note_silence() {
  const bool interrupted = clock_now() < give_up_;
  // Neither a wait for data nor an attempt that had little time says much about the server.
  const Duration fair_time = std::min(budget_.length() / 4, timeout_.value_or(Duration::max()));
  const bool blameless = interrupted || terms_.blocks || give_up_ - began_ < fair_time;
  outcome_.reason = interrupted || tests_cut_ ? Reason::cut : Reason::timeout;
  outcome_.attempt = outcome_.sent ? Attempt::unanswered : Attempt::not_run;
  if (blameless) outcome_.attempt = Attempt::withdrawn;
}

void Exchange::note_error(const ConnectionError& error) {
  // The server says these in place of running anything.
  if (error.kind() == Kind::full || error.kind() == Kind::auth) {
    outcome_.sent = outcome_.answers > 0;
  }
  outcome_.reason = Reason::connection;
  outcome_.attempt = outcome_.sent ? Attempt::unanswered : Attempt::not_run;
  outcome_.detail = error.what();
  if (error.kind() == Kind::unreachable && clock_now() >= give_up_) note_silence();
  // What stops a new connection, such as a lack of descriptors or a changed password, leaves those
  // that are open working.
  const bool server_is_away = error.kind() == Kind::refused || error.kind() == Kind::unreachable ||
                              error.kind() == Kind::closed;
  if (!server_is_away && !outcome_.sent && pool_.stop_growing()) {
    outcome_.attempt = Attempt::withdrawn;
    outcome_.ask_again = true;
  }
}

}  // namespace precog::client
