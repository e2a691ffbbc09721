#pragma once

#include "agent/sampling/persistent_connection.h"
#include "agent/sampling/sample_sink.h"
#include "models/sample.h"

namespace precog::agent {

// Connects and logs in every few seconds, as a new client would, and reports with NewClientStatus
// samples. An open connection cannot show that a server has stopped accepting others, or that its
// address now leads elsewhere.
class NewClientProber {
 public:
  // Called with each connection that was served, which is closed afterwards unless it is taken
  // over. `has_moved` says that the agent's open connections are to the wrong server.
  using Handler = std::function<void(PersistentConnection& connection, bool has_moved)>;

  NewClientProber(asio::io_context& loop, ConnectionSettings& settings, Instant phase,
                  SampleSink sink, Handler on_served);

  // `info` is the latest INFO, and `open` is the connection that it came on.
  void tick(Instant now, const models::Info& info, const PersistentConnection& open);
  // Call for each Tick in which a PING was answered. Waits are counted in these, so that a stall of
  // the server or a pause of the agent does not count.
  void on_answered_tick();
  // Call in place of tick() while no attempt is to be made.
  void stop();

  void try_soon() { is_wanted_soon_ = true; }
  // For a while, tries often and looks the name up each time.
  void expect_move(Instant now);

 private:
  void greet();
  void on_pong(const Reply& reply);
  void finish(const models::Info& found);
  bool has_moved(const models::Info& found);
  void fail(models::ConnectionStatus status);
  void report(models::ConnectionStatus status);

  PersistentConnection connection_;
  SampleSink sink_;
  Handler on_served_;

  Instant due_at_;
  bool is_due_ = false;
  bool is_wanted_soon_ = false;
  Instant move_expected_until_{};
  bool server_answers_ = true;  // Whether a PING was answered since the last attempt ended.

  bool is_trying_ = false;
  Instant began_at_{};
  int ticks_waited_ = 0;
  int failures_ = 0;  // In a row.
  models::ConnectionStatus status_;

  // Of the server that the open connections lead to.
  std::optional<std::int64_t> run_id_;
  bool is_replica_ = false;
  // Another server that the latest attempts reached, and how many in a row did.
  std::optional<std::int64_t> other_run_id_;
  int times_elsewhere_ = 0;
};

}  // namespace precog::agent
