#include "agent/sampling/key_prober.h"

#include <algorithm>
#include <array>
#include <format>
#include <random>
#include <utility>

#include "agent/log.h"
#include "common/clock.h"
#include "common/text.h"
#include "redis/errors.h"

namespace precog::agent {
namespace {

using models::InfoField;
using models::WriteProbeResult;

// A write counts as paused once this many later PINGs have been answered.
constexpr std::uint64_t answers_to_confirm_pause = 4;
// Any other call is given up after this many Ticks with an answered PING.
constexpr int ticks_to_wait_for_key = 10;
// Callers are turned away until a probe finds that the fault is over.
constexpr Duration probe_gap_in_fault = 25ms;
// For probes that show in the statistics of a healthy server, as misses or as errors.
constexpr Duration probe_gap_when_counted = 1s;
constexpr int quick_guesses_at_a_slot = 32;
// An outcome is dropped after this long without a connection on which to check it.
constexpr Duration outcome_lifetime = 4s;
// Shorter than for other commands, because the shard may be blind until then.
constexpr Duration retry_denied_probe_after = 1min;

// Proxies have no code for a command that they do not pass on, so this goes by their usual words.
bool forbids_command(const Reply& reply) {
  if (!reply.is_error()) return false;
  if (const std::string kind = kind_of_error(reply); kind != "ERR") {
    return kind == "NOPERM" || kind == "unknown command";
  }
  constexpr std::array<std::string_view, 3> phrases{"unsupported", "not supported", "not allowed"};
  const std::string text = lower_case(reply.text);
  return std::ranges::any_of(phrases,
                             [&](std::string_view phrase) { return text.contains(phrase); });
}

std::optional<WriteProbeResult> refusal_of_write(std::string_view code) {
  if (code == "OOM") return WriteProbeResult::out_of_memory;
  if (code == "MISCONF") return WriteProbeResult::save_failed;
  if (code == "NOREPLICAS") return WriteProbeResult::too_few_replicas;
  return std::nullopt;
}

// From CLUSTER NODES. Only the node's own line is parsed, because a large Cluster has hundreds.
std::optional<std::vector<SlotRange>> own_slots(std::string_view nodes, const RedisAddress& asked) {
  for (const std::string_view line : split(nodes, '\n')) {
    if (!line.contains("myself")) continue;
    for (Group& group : parse_cluster(line, {}, asked).groups) {
      if (group.primary.answered) return std::move(group.slots);
    }
  }
  return std::nullopt;
}

}  // namespace

bool KeyProber::Permission::holds(Instant now) const {
  return !denied_at || now - *denied_at >= retry_denied_probe_after;
}

KeyProber::KeyProber(asio::io_context& loop, ConnectionSettings& settings,
                     const PingProber& ping_prober, SampleSink sink)
    : connection_{loop, settings},
      ping_prober_{ping_prober},
      sink_{std::move(sink)},
      address_{.endpoint = settings.address.endpoint},
      keys_{std::random_device{}()} {
  connection_.on_failure([this](const ConnectionError& error) {
    // NOAUTH is the agent's own trouble, which the next new connection reports.
    if (error.kind() == ConnectionError::Kind::auth) stop();
    if (error.kind() == ConnectionError::Kind::protocol) fail_write("a key gets a broken reply");
  });
}

void KeyProber::tick(Instant now, const models::Info& info, bool may_write, bool due) {
  if (info.is(InfoField::is_replica)) has_slots_.reset();
  plan_ = plan_for(now, info, may_write);
  if (!plan_.writes && !plan_.reads) {
    keys_.forget_failures();
    report(WriteProbeResult::unavailable, unless_in_doubt(Kind::none));
  }
  if (!plan_.is_needed()) {
    if (connection_.is_open()) connection_.close();
    return;
  }
  if (!connection_.ready()) {
    if (now - connected_at_ > outcome_lifetime && result_.kind != Kind::denied) stop();
    return;
  }
  connected_at_ = now;
  if (connection_.idle() && is_time_to_probe(now, due)) probe(now);
  if (is_held() && !connection_.has_input()) report(WriteProbeResult::paused, {Kind::served});
}

KeyProber::Plan KeyProber::plan_for(Instant now, const models::Info& info, bool may_write) const {
  const bool is_known = info[InfoField::is_replica].has_value();
  const bool is_replica = info.is(InfoField::is_replica);
  const bool is_cluster = is_known ? info.is(InfoField::cluster_enabled) : was_redirected_;
  const bool cluster_may_be_down = is_cluster && info[InfoField::cluster_down] != 0;
  // Before Redis 7, a replica that refuses all calls with MASTERDOWN still answers PING.
  const bool primary_may_be_down =
      is_replica && info[InfoField::link_up] == 0 && info.or_zero(InfoField::version) < 700;
  const bool info_suffices = is_known && !cluster_may_be_down && !primary_may_be_down;
  may_write &= setrange_.holds(now);

  Plan plan{.is_known = is_known};
  // Any Cluster node answers a write with CLUSTERDOWN in place of MOVED, even a replica.
  plan.writes = may_write && ((!is_replica && has_slots_ != false) || cluster_may_be_down);
  plan.reads = !plan.writes && !info_suffices && get_.holds(now);
  const bool lacks_slot = may_write && is_cluster && !is_replica && has_slots_ != true;
  plan.needs_slots = lacks_slot && nodes_.holds(now);
  plan.guesses_slot = lacks_slot && !plan.needs_slots;
  if (plan.writes) return plan;
  if (!is_known) {
    plan.doubt = "neither INFO nor the write probe is available, so writes cannot be judged";
  } else if (is_cluster && !info[InfoField::cluster_down] && !plan.reads) {
    plan.doubt =
        "neither CLUSTER INFO nor a call with a key is permitted, so the Cluster may be down";
  }
  return plan;
}

void KeyProber::on_answered_tick() {
  if (!connection_.waiting_since() || is_held() || connection_.has_input()) return;
  if (++ticks_waited_ < ticks_to_wait_for_key) return;
  connection_.abandon();
}

void KeyProber::stop() {
  if (connection_.is_open()) connection_.close();
  keys_.forget_failures();
  has_slots_.reset();
  report(WriteProbeResult::unavailable, {});
}

// A failure may be that of one connection, such as one that a proxy leaves on a demoted server, so
// a new one is tried before the failure is reported.
bool KeyProber::wants_connection() const {
  if (!plan_.is_needed() || keys_.all_fail() || keys_.some_fail()) return false;
  return !connection_.is_open() || keys_.any_failed();
}

// Behind a proxy, each connection may have a server of its own, so the newest is the one to trust.
// Replacing the connection also keeps a socket that dies during a pause from prolonging the pause.
// Otherwise the old one stays, because a new one's larger buffers count against maxmemory.
void KeyProber::offer(PersistentConnection& connection) {
  if (has_slots_ == false) has_slots_.reset();
  const bool is_trusted =
      connection_.is_open() && plan_.is_known && !is_held() && !keys_.any_failed();
  // A call that seems to hang is left to run out of time, so that it counts as a failure.
  const bool hangs = connection_.waiting_since() && !is_held() && ticks_waited_ > 1;
  if (!plan_.is_needed() || is_trusted || hangs) return;
  connection_.take_over(connection);
  probed_at_ = {};
  is_new_connection_ = true;
}

bool KeyProber::writes_are_refused() const {
  return outcome_ != WriteProbeResult::accepted && outcome_ != WriteProbeResult::unavailable;
}

bool KeyProber::is_time_to_probe(Instant now, bool due) const {
  const Duration gap = now - probed_at_;
  if (writes_are_refused() || result_.kind == Kind::cluster_down ||
      result_.kind == Kind::cluster_read_only) {
    return gap >= probe_gap_in_fault;
  }
  const bool is_misdirected = redirects_ > (plan_.guesses_slot ? quick_guesses_at_a_slot : 1);
  const bool is_counted = plan_.reads || result_.kind == Kind::never_served ||
                          result_.kind == Kind::some_keys_fail || is_misdirected;
  return gap >= probe_gap_when_counted || (due && !is_counted);
}

void KeyProber::probe(Instant now) {
  if (plan_.needs_slots && !has_slots_) return ask_slots();
  if (!plan_.writes && !plan_.reads) return;
  probed_at_ = now;
  read_failure_.reset();
  const bool is_first = std::exchange(is_new_connection_, false);
  const bool doubts_reads = (keys_.any_failed() && !writes_are_refused()) ||
                            (is_first && (!plan_.is_known || outcome_ == WriteProbeResult::paused));
  if (plan_.reads || (doubts_reads && get_.holds(now))) return read();
  write();
}

void KeyProber::send(std::initializer_list<std::string_view> command,
                     PersistentConnection::ReplyHandler handler,
                     PersistentConnection::Callback on_lost) {
  ticks_waited_ = 0;
  answers_at_pong_.reset();
  connection_.queue(command, std::move(handler), std::move(on_lost));
  connection_.flush();
}

void KeyProber::ask_slots() {
  const auto on_reply = [this](const Reply& reply) {
    auto slots = own_slots(reply.text, address_);
    if (!slots) return deny(nodes_);
    has_slots_ = !slots->empty();
    keys_.keep_to(*std::move(slots));
  };
  send({"CLUSTER", "NODES"}, on_reply, [] {});
}

void KeyProber::read() {
  send(
      {"GET", keys_.current()}, [this](const Reply& reply) { on_read(reply); },
      [this] { fail(Kind::calls_fail, "GET gets no answer"); });
}

// Both commands travel together, so a PONG alone shows that the socket works and the write is held.
void KeyProber::write() {
  const auto on_lost = [this] { fail_write("SETRANGE gets no answer"); };
  connection_.queue(
      {"PING"}, [this](const Reply&) { answers_at_pong_ = ping_prober_.answers(); }, on_lost);
  send(
      {"SETRANGE", keys_.current(), "0", ""}, [this](const Reply& reply) { on_write(reply); },
      on_lost);
}

// A proxy may answer PING itself, so its PONG says nothing of how long a write should take.
bool KeyProber::is_held() const {
  return plan_.is_known && connection_.waiting_since() && answers_at_pong_ &&
         ping_prober_.answers() >= *answers_at_pong_ + answers_to_confirm_pause;
}

void KeyProber::on_read(const Reply& reply) {
  const bool is_forbidden = forbids_command(reply);
  if (is_forbidden) deny(get_);
  if (reply.is_error() && !is_forbidden) read_failure_ = "GET gets " + kind_of_error(reply);
  if (plan_.writes) return write();
  if (is_forbidden || handle_cluster_error(reply)) return;
  if (read_failure_) return fail(Kind::calls_fail, *read_failure_);
  succeed(WriteProbeResult::unavailable);
}

void KeyProber::on_write(const Reply& reply) {
  if (forbids_command(reply)) return deny(setrange_);
  if (handle_cluster_error(reply)) return;
  if (!reply.is_error()) {
    if (read_failure_) return fail(Kind::reads_fail, *read_failure_);
    return succeed(WriteProbeResult::accepted);
  }
  // Behind a proxy, even a well-known refusal may hold for only some of the keys.
  const auto refusal = refusal_of_write(reply.error_code());
  if (refusal && plan_.is_known) return succeed(*refusal);
  fail_write("SETRANGE gets " + kind_of_error(reply), refusal);
}

void KeyProber::deny(Permission& permission) {
  if (std::exchange(permission.denied_at, clock_now())) return;
  log::info(std::format("{} refuses {}, so {}", address_.endpoint.name(), permission.command,
                        permission.loss));
}

bool KeyProber::handle_cluster_error(const Reply& reply) {
  const auto code = reply.error_code();
  const bool is_redirect = code == "MOVED" || code == "ASK";
  if (!is_redirect && code != "CLUSTERDOWN") return false;
  keys_.forget_failures();
  if (!is_redirect && !reply.text.contains("not served")) {
    const bool serves_reads = reply.text.contains("read commands");
    report(WriteProbeResult::unavailable,
           {serves_reads ? Kind::cluster_read_only : Kind::cluster_down});
    return true;
  }
  // The key belongs to another node, or to none. Only a Cluster that is up redirects.
  was_redirected_ = true;
  ++redirects_;
  if (has_slots_ == true) has_slots_.reset();
  keys_.keep_to({});
  report(WriteProbeResult::unavailable, unless_in_doubt(is_redirect ? Kind::served : Kind::none));
  return true;
}

void KeyProber::succeed(WriteProbeResult outcome) {
  ever_served_ = true;
  redirects_ = 0;
  keys_.note_success(!plan_.is_known && !was_redirected_);
  report(outcome, keys_.some_fail() ? models::KeyProbeResult{Kind::some_keys_fail, failure_}
                                    : unless_in_doubt(Kind::served));
}

void KeyProber::fail_write(std::string failure, std::optional<WriteProbeResult> refusal) {
  fail(read_failure_ ? Kind::calls_fail : Kind::writes_fail, std::move(failure), refusal);
}

void KeyProber::fail(Kind kind, std::string failure, std::optional<WriteProbeResult> refusal) {
  // The words stay once they are reported, because errors may vary and the verdict should not.
  if (!keys_.all_fail() && !keys_.some_fail()) failure_ = std::move(failure);
  keys_.note_failure(clock_now());
  if (!keys_.all_fail()) return;
  if (refusal) return report(*refusal, {Kind::served});
  report(WriteProbeResult::unavailable, {ever_served_ ? kind : Kind::never_served, failure_});
}

// The result to report when no fault was found.
models::KeyProbeResult KeyProber::unless_in_doubt(Kind kind) const {
  if (plan_.doubt.empty()) return {kind};
  return {Kind::denied, std::string{plan_.doubt}};
}

void KeyProber::report(WriteProbeResult outcome, models::KeyProbeResult result) {
  // The sample that brings a fault goes first, so that no `ok` comes between two faults.
  const bool is_key_fault = result.kind != Kind::none && result.kind != Kind::served;
  const auto report_write = [&] {
    if (std::exchange(outcome_, outcome) != outcome) sink_(outcome);
  };
  if (!is_key_fault) report_write();
  if (result != result_) {
    result_ = std::move(result);
    sink_(result_);
  }
  report_write();
}

}  // namespace precog::agent
