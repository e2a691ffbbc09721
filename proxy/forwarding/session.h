#pragma once

#include <memory>
#include <optional>
#include <string>

#include "proxy/forwarding/forwarder.h"
#include "proxy/forwarding/request_reader.h"

namespace precog::proxy {

// The state that Redis would keep for one client, and from it the choice for each request: to send
// it on a shared connection or a borrowed one, to hold it, or to answer it here.
//
// session.cc has the requests that are sent, session_login.cc those that change the login, and
// session_outage.cc those that cannot be sent.
class Session {
 public:
  Session(Backend& backend, Socket& client, ByteQueue& backlog);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  // The client's owner calls these three in order, each time that it runs. handle() returns how
  // many bytes it has dealt with, and must be given the rest again.
  void begin_turn();
  std::size_t handle(std::string_view input);
  void end_turn(bool has_more_input);

  // No more input will come. Held calls then never run, and a blocked one ends.
  void on_hang_up() { hung_up_ = true; }
  // Ends a call that might never be answered, as the server does when its client hangs up.
  void end_blocking();

  // Whether handle() stopped because its input ended within a request.
  bool needs_more_input() const { return needs_more_input_; }
  bool is_inside_request() const { return reader_.is_inside_request() || needs_more_input_; }
  bool is_inside_transaction() const { return in_multi_; }
  bool is_held() const { return is_counted_as_held_; }
  bool is_guest() const { return pool_->login().is_guest; }
  bool is_raw() const { return mode_ == Mode::raw; }
  // Whether no reply is still to come.
  bool is_idle() const { return forwarder_.is_idle() && !is_raw(); }
  // Whether the connection must be closed, once its output has been sent.
  bool has_ended() const { return has_ended_; }

 private:
  enum class Mode : std::uint8_t {
    sharing,
    pinned,  // It keeps one connection, whose state the proxy no longer knows.
    raw,     // Pinned, and its bytes pass unread.
  };

  // Each function that returns bool below says whether the request has been dealt with.
  std::size_t handle_one(std::string_view input);
  std::size_t pass_raw(std::string_view input);
  std::size_t pass_rest(std::string_view input);
  bool dispatch(const Request& request);
  bool send_shared(const Request& request);
  bool send_borrowed(const Request& request);
  bool send_pinned(const Request& request);
  bool send_wait(const Request& request);
  void send(const Request& request);
  void track_transaction(CommandKind kind, Upstream& upstream);
  void reserve_with_names(Upstream& upstream);
  bool reply(std::string_view text);
  bool reply_and_end(std::string_view text);

  bool dispatch_for_guest(const Request& request);
  bool turn_away_guest(const Request& request, bool is_plain_hello);
  bool check_for_open_access(const Request& request);
  bool change_login(const Request& request, const LoginChange& change);
  void end_login_change();
  bool reset_state();
  bool on_rejection(const Request& request, const Rejection& rejection);

  bool passes_gate(const Request& request);
  void send_probe(const Request& request, Scope scope);
  bool await_connection(const Request& request);
  void wait_or_refuse(bool is_held, bool must_refuse, std::string_view cause);
  bool refuse(const Request& request);
  void end_wait();
  void on_loss(const LostCalls& lost);

  Backend& backend_;
  Socket& client_;
  ByteQueue& backlog_;
  RequestReader reader_;
  std::shared_ptr<Pool> pool_;       // Of the client's login.
  std::shared_ptr<Pool> next_pool_;  // Of the login that it is asking for.
  std::optional<LoginQueue::Place> login_place_;
  Forwarder forwarder_;

  Mode mode_ = Mode::sharing;
  std::string name_;
  std::string library_name_;
  std::string library_version_;
  bool in_multi_ = false;
  bool watching_ = false;
  bool may_be_blocked_ = false;
  bool needs_login_ = false;  // The server has just refused this guest.
  std::size_t bytes_before_login_ = 0;

  bool needs_more_input_ = false;
  int requests_left_in_turn_ = 0;
  bool hung_up_ = false;
  bool has_given_up_ = false;  // It hung up during a cut.
  bool has_ended_ = false;

  // The request at the front, while it waits.
  std::optional<Instant> waiting_since_;
  std::uint64_t listed_at_wake_count_ = 0;
  Hold hold_;
  bool is_trial_ = false;
  bool is_counted_as_held_ = false;
  // A batch is what a client sends without a pause. After a refusal, the rest of it is refused too.
  int sent_in_batch_ = 0;
  std::string refusal_;
  bool in_refused_multi_ = false;
  bool discards_request_ = false;
};

}  // namespace precog::proxy
