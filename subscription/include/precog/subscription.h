#pragma once

#include <precog/tls_files.h>
#include <precog/verdict.h>

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace precog {

// Stands for 127.0.0.1:6479, provided that what listens there belongs to root, to this process's
// user or to the user `precog`, or proves itself by TLS. Anything else counts as no agent. An
// address that is spelled out is trusted as it is.
inline constexpr const char* default_agent = "@default";

struct SubscriptionOptions {
  // Each is host:port or unix:/path, and a DNS name may stand for several. All must serve the same
  // shards, as a pair of relays does: one is chosen at random, and another takes over if it is
  // lost.
  std::vector<std::string> agents{default_agent};
  std::vector<std::string> shards;  // Redis addresses or URLs. Empty means all.
  // The agent counts as lost after three of these pass in silence.
  std::chrono::milliseconds heartbeat{250};
  // Naming any file turns TLS on. The files are read again for each connection.
  TlsFiles tls;
  // Allows an agent beyond this machine without TLS, though anyone on the way could forge a cut.
  bool insecure = false;
  // Leaves out the one line on standard error that says why the default agent is not trusted.
  bool quiet = false;
};

// Keeps the latest verdict of each shard, on a thread of its own. It needs no agent to start, and
// reconnects for as long as it lives. A shard turns blind when its cut lapses (cause
// "lease_lapsed"), when no agent answers ("agent_lost"), and when the agent does not watch it
// ("unknown_shard"). All members are thread-safe.
class Subscription {
 public:
  // Called with every new verdict, renewals and lapses included, in order, on the subscription's
  // thread. It must not block or throw.
  using Listener = std::function<void(const Verdict&)>;

  // Throws std::invalid_argument for a malformed or unsafe address, or a bad TLS file.
  explicit Subscription(const SubscriptionOptions& options, Listener listener = {});
  ~Subscription();

  // Replaces the options' `shards`. Those that stay are followed without a break, and those that go
  // turn blind and are forgotten. It does not wait, so the listener may call it. Throws
  // std::invalid_argument, and changes nothing, for a malformed address.
  void set_shards(const std::vector<std::string>& shards);

  // By the shard's name or an alias. Nothing until an agent has reported it, nor once it has been
  // withdrawn, unless it was asked for by name.
  std::optional<Verdict> verdict(std::string_view shard) const;
  std::vector<Verdict> verdicts() const;  // In order of name.

  // Whether an agent has sent a snapshot of the present shards, or does within `timeout`. If so,
  // the listener has had it.
  bool wait_for_snapshot(std::chrono::milliseconds timeout) const;
  // Why the last stream failed, for people. Empty at first, and again from each snapshot.
  std::string failure() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace precog
