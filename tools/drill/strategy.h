#pragma once

#include <map>
#include <memory>
#include <string>

#include "common/clock.h"
#include "tools/drill/caller_connection.h"
#include "tools/drill/history.h"

namespace precog::drill {

// One worker's connections.
struct Links {
  CallerConnection reads;
  CallerConnection visits;  // Closed after each call.
  CallerConnection direct;  // For calls with no fallback, which a proxy could only harm.
  CallerConnection fallback;

  CallerConnection& to_shard(Kind kind) {
    if (kind == Kind::visit) return visits;
    return has_fallback(kind) ? reads : direct;
  }
};

// One call on its way: the steps that arms are made of. It keeps the account of what the caller
// went through, so that no arm keeps its own.
class CallContext {
 public:
  CallContext(const Call& call, Instant due, Links& links);

  const Call& call() const { return call_; }
  Kind kind() const { return call_.kind; }
  Instant expiry() const { return expiry_; }
  bool answered() const { return outcome_.source != Source::none; }

  // None waits past the deadline. Asking the shard also ends when `interrupt` is readable.
  CallerConnection::Status ask_shard(Duration timeout = deadline, int interrupt = -1);
  CallerConnection::Status ask_fallback();
  // Asks the shard, then after `delay` or an error the fallback too, and takes the first answer.
  void hedge_after(Duration delay);
  // Hangs up on the proxy, unless it was the shard that answered.
  void leave_backup();
  void refuse() { divert(clock_now()); }

  // For a client that asked the shard over a connection of its own.
  void note_reply(const Reply& reply);
  void note_error() { outcome_.met_error = true; }
  void note_timeout() { outcome_.timed_out = true; }

  Outcome finish();

 private:
  void divert(Instant at) { outcome_.diverted = outcome_.diverted.value_or(at); }
  CallerConnection::Status note(const CallerConnection& link, Instant until);

  Call call_;
  Instant expiry_;
  CallerConnection& shard_;
  CallerConnection& fallback_;
  Outcome outcome_;
};

// What one application process does with its calls. All its workers call it at once.
class Client {
 public:
  virtual ~Client() = default;
  virtual void handle(CallContext& errand) = 0;
};

// A way to protect callers, with any proxy or agent that it needs, running and ready.
class Strategy {
 public:
  struct Ground {
    std::uint16_t shard_port = 0;
    std::uint16_t fallback_port = 0;
  };
  using Setting = std::map<std::string, int, std::less<>>;  // Times are in milliseconds.

  virtual ~Strategy() = default;
  virtual std::unique_ptr<Client> make_client(int workers) = 0;
  // Whether its clients keep their own connections to the shard, at most one for each worker.
  virtual bool brings_connections() const { return false; }
  // Where reads go, if not straight to the shard.
  virtual std::optional<std::uint16_t> proxy_port() const { return std::nullopt; }
  virtual std::vector<Announcement> announcements(Instant /*start*/) const { return {}; }
};

std::unique_ptr<Strategy> plain_arm(const Strategy::Setting& setting,
                                    const Strategy::Ground& ground);
std::unique_ptr<Strategy> breaker_arm(const Strategy::Setting& setting,
                                      const Strategy::Ground& ground);
std::unique_ptr<Strategy> hedge_arm(const Strategy::Setting& setting,
                                    const Strategy::Ground& ground);
std::unique_ptr<Strategy> haproxy_arm(const Strategy::Setting& setting,
                                      const Strategy::Ground& ground);
std::unique_ptr<Strategy> static_arm(const Strategy::Setting& setting,
                                     const Strategy::Ground& ground);
std::unique_ptr<Strategy> precog_arm(const Strategy::Setting& setting,
                                     const Strategy::Ground& ground);

}  // namespace precog::drill
