#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "subscription/transport.h"

namespace precog {

// One stream's state in a SilenceDetector. The stream holds it, so an update costs no look-up.
struct SilenceTimer {
  std::chrono::milliseconds heartbeat{};
  int missed_heartbeats = 0;
  Instant silent_at = Instant::max();

  void stop() { silent_at = Instant::max(); }
};

// Decides when a stream has fallen silent. It also notices when this process was paused, so that
// the pause neither passes for an agent's silence nor lengthens a lease. Time is passed in.
class SilenceDetector {
 public:
  // A new stream counts as silent if it has no snapshot after this long.
  static constexpr Duration snapshot_timeout = 3s;
  // Waking this late means that the process was paused. It then reads for as long again before it
  // calls any stream silent.
  static constexpr Duration pause_threshold = 20ms;

  explicit SilenceDetector(Instant now) : woke_at_{now} {}

  // Call on every wake-up, before the rest. The process meant to wake by `due`.
  void on_wake(Instant due, Instant now) {
    const auto before = std::exchange(woke_at_, now);
    if (now < std::max(due, before) + pause_threshold) return;
    if (before >= caught_up_at_) paused_at_ = before;
    caught_up_at_ = now + pause_threshold;
  }

  SilenceTimer on_open(const StreamRequest& request, Instant now) {
    check_at_ = std::min(check_at_, now + snapshot_timeout);
    return {request.heartbeat, request.missed_heartbeats, now + snapshot_timeout};
  }

  // Restarts the timer, and takes off the leases any time that the update may have spent waiting
  // for this process.
  void on_update(SilenceTimer& timer, Update& update, Instant now) {
    timer.silent_at = now + timer.missed_heartbeats * timer.heartbeat;
    check_at_ = std::min(check_at_, timer.silent_at);
    if (now >= caught_up_at_) return;
    const auto waited = std::chrono::ceil<std::chrono::milliseconds>(now - paused_at_);
    for (Verdict& verdict : update.verdicts) verdict.lease -= std::min(verdict.lease, waited);
  }

  // When to call find_silent().
  Instant next_check() const { return std::max(check_at_, caught_up_at_); }

  // Reports each silence once. `streams` maps ids to objects with a SilenceTimer named `timer`.
  // Call only with nothing left to read, or an update that has arrived could be taken for silence.
  std::optional<StreamEvent> find_silent(auto& streams, Instant now) {
    if (now < next_check()) return std::nullopt;
    auto soonest = Instant::max();
    for (auto& [id, stream] : streams) {
      if (stream.timer.silent_at <= now) {
        stream.timer.stop();
        return StreamEvent{.kind = StreamEvent::Kind::silent, .stream = id};
      }
      soonest = std::min(soonest, stream.timer.silent_at);
    }
    check_at_ = soonest;
    return std::nullopt;
  }

 private:
  Instant check_at_ = Instant::max();  // No stream falls silent before this.
  Instant woke_at_;
  Instant paused_at_;  // These two describe the latest pause.
  Instant caught_up_at_;
};

}  // namespace precog
