#pragma once

#include <precog/verdict.h>

#include <deque>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "proxy/forwarding/reply_framer.h"
#include "proxy/forwarding/socket.h"

namespace precog::proxy {

class Backend;
class Forwarder;
class Pool;

// What is done with a reply, besides passing it to its client.
enum class Expect : std::uint8_t {
  plain,
  blocking,     // Its wait is not counted as latency.
  script,       // After an error, the connection is checked before another client uses it.
  transaction,  // An error may mean that the transaction is not in the state that was assumed.
  info,         // It gains the line by which an agent recognises the proxy.
  answer,       // It is kept for the session, which is waiting to act on it.
  setup,        // This and the rest are replies to the connection's own commands.
  marker,
  probe,
  late_deletion,
};

// A request that has been sent and not yet answered.
struct Call {
  Forwarder* client = nullptr;  // Null if nobody wants the reply.
  Instant since;
  std::uint32_t saved_size = 0;  // If it may be sent again, the size of the copy that is kept.
  Expect expect = Expect::plain;
  std::optional<Scope> trial;  // Set if it tests a cut of this scope.
};

// The server's refusal of a command that was to give a new connection its login.
struct Rejection {
  enum class Step : std::uint8_t { auth, hello, select, ping };
  Step step = Step::auth;
  std::string reply;
};

// One connection to the server. It sets up its pool's login, and then sends requests and passes
// each reply to the client that asked.
class Upstream final : public Socket, public std::enable_shared_from_this<Upstream> {
 public:
  // A longer request or reply would delay the other clients of a shared connection.
  static constexpr std::size_t largest_shared_message = 128 * 1024UL;
  static constexpr Duration idle_timeout = 10s;

  // `socket` is connecting.
  Upstream(Backend& backend, Pool& pool, Descriptor socket, std::unique_ptr<TlsSession> tls);

  // These need is_ready(). With `resendable`, the request returns to its client if the connection
  // is lost.
  void send(Call call, std::string_view request, bool resendable = false);
  void send_unanswered(std::initializer_list<std::string_view> command);
  // For the rest of a long request, and for a connection that is raw.
  void send_bytes(std::string_view bytes);

  // Names it for as long as it is borrowed. It does nothing if it has a name already.
  void set_name(std::string_view name);
  // The rest of its life belongs to its owner, because it has state that others must not meet.
  void reserve() { reserved_ = true; }
  // From now on, what the server sends goes to the owner unread.
  void make_raw() { reserved_ = raw_ = true; }
  // Check it before it is used again, as after a script's error.
  void distrust() { needs_check_ = true; }
  // Tells the server that the owner has hung up, once all has been sent.
  void end_input();

  void set_owner(Forwarder* owner);
  void set_shared(bool shared);
  // Drops the replies that are still due to `client`.
  void forget(const Forwarder& client);
  // Reads again, if it had paused for a client that was not reading.
  void resume();
  // Clients with calls on it are told that those are lost.
  void close();
  // Enforces its time limits.
  void tick();

  bool is_ready() const { return state_ == State::ready; }
  bool is_closed() const { return state_ == State::closed; }
  bool is_shared() const { return shared_; }
  bool is_reserved() const { return reserved_; }
  bool is_trusted() const {
    return !reserved_ && !needs_check_ && !has_name_ && (is_idle() || shared_);
  }
  bool is_idle() const { return calls_.empty(); }
  bool is_listed_as_idle() const { return listed_as_idle_ && is_ready(); }
  // Whether the server has stopped taking bytes from it, or it has all the calls that it may have.
  bool is_congested() const { return unsent() > 0 || calls_.size() >= most_calls_; }
  // For how long it has waited for a reply, or been unused.
  Duration quiet_for() const { return loop().now() - last_activity_; }
  const Forwarder* owner() const { return owner_; }
  const Pool& pool() const { return pool_; }
  const std::optional<Rejection>& rejection() const { return rejection_; }

 private:
  enum class State : std::uint8_t { connecting, handshaking, setting_up, ready, closed };

  void on_ready() override;
  void advance_opening();
  void begin_setup();
  void take_setup_reply(std::string_view reply);
  void fail(const ConnectionError& error);

  void queue_command(Expect expect, std::span<const std::string_view> command);
  void write_batch();
  bool must_pause() const;
  void take_replies(std::string_view bytes);
  void begin_reply(char type);
  Forwarder* reply_receiver() const;
  std::optional<std::size_t> scan_reply(std::string_view bytes);
  void end_reply();
  void report_trial(const Call& call, Scope scope) const;
  void report_lost_calls();
  void return_to_pool();

  Backend& backend_;
  Pool& pool_;
  State state_ = State::connecting;
  Forwarder* owner_ = nullptr;
  bool shared_ = false;
  bool reserved_ = false;
  bool raw_ = false;
  bool has_name_ = false;
  bool needs_check_ = false;
  bool listed_as_idle_ = false;
  bool input_must_end_ = false;
  std::size_t most_calls_ = SIZE_MAX;
  Instant last_activity_;

  std::vector<Rejection::Step> setup_steps_;  // Those still unanswered.
  std::optional<Rejection> rejection_;

  std::string batch_;  // This turn's requests, which are written together.
  std::deque<Call> calls_;
  ByteQueue saved_;  // The copies of the requests that may be sent again.

  // The reply that is being read.
  ReplyFramer framer_;
  bool is_unasked_ = false;
  bool is_error_ = false;
  bool is_captured_ = false;  // It is gathered in `captured_`, instead of passed on as it comes.
  std::size_t reply_size_ = 0;
  std::string captured_;
};

}  // namespace precog::proxy
