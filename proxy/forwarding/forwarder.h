#pragma once

#include <memory>
#include <optional>
#include <string>

#include "proxy/forwarding/backend.h"

namespace precog::proxy {

// What became of a client's calls when their connection was lost.
struct LostCalls {
  int unknown_count = 0;  // The first calls, which may have run.
  int resendable_count = 0;
  std::string resendable;  // The requests after those.
  bool was_reserved = false;
  bool reply_cut_short = false;  // The client already has part of a reply.
};

// Carries one client's requests to the server, and the replies back. All of a client's calls in
// flight are on one connection, which keeps them in order.
class Forwarder {
 public:
  // `backlog` is what the client has sent and the proxy has not yet handled.
  Forwarder(Backend& backend, Socket& client, const ByteQueue& backlog)
      : backend_{backend}, client_{client}, backlog_{backlog} {}
  Forwarder(const Forwarder&) = delete;
  Forwarder& operator=(const Forwarder&) = delete;
  ~Forwarder();

  // These two choose the connection for send(), and return it if it can be used now. One that the
  // client has borrowed serves for everything.
  Upstream* share(Pool& pool, Lane lane);
  Upstream* borrow(Pool& pool);
  // Borrows the connection that carried all of the client's writes, if it is still to be had.
  void borrow_write_connection(const Pool& pool);
  // Only an idle connection that is not reserved is used again.
  void give_back();

  void send(Call call, std::string_view request, bool resendable);
  // Sends a request whose reply is kept for take_answer().
  void ask(std::string_view request) { send({.expect = Expect::answer}, request, false); }
  void note_write();
  // Whether the borrowed connection's own replication offset may not cover the client's writes.
  bool has_written_elsewhere() const;
  void forget_writes();

  // Each returns its news once.
  std::optional<std::string> take_answer() { return std::exchange(answer_, std::nullopt); }
  std::unique_ptr<LostCalls> take_loss() { return std::move(loss_); }
  bool take_transaction_error() { return std::exchange(transaction_error_, false); }
  std::optional<Rejection> take_rejection();

  Upstream* borrowed() const { return owns_ ? upstream_.get() : nullptr; }
  bool is_idle() const { return in_flight_ == 0; }
  bool has_room() const { return in_flight_ < window_; }
  // Whether the last reply was too long for a shared connection, as the next may be.
  bool expects_long_reply() const { return expects_long_reply_; }
  void expect_short_reply() { expects_long_reply_ = false; }
  bool is_congested() const { return upstream_ && upstream_->is_congested(); }
  // How many connections have been lost since the last reply.
  int losses_in_a_row() const { return losses_in_a_row_; }
  // Whether the client is not reading. Its requests then wait, unless they take more memory than
  // its replies: a client may write a whole pipeline before it reads.
  bool is_not_reading() const { return client_.unsent() > std::max(backlog_.size(), most_unread); }
  void resume() {
    if (upstream_ && !is_not_reading()) upstream_->resume();
  }

  // For the Upstream.
  void write(std::string_view reply);
  void wake() { client_.schedule(); }
  void on_reply(const Call& call, std::size_t size);
  void on_captured_reply(const Call& call, std::string reply);
  void on_transaction_error() { transaction_error_ = true; }
  void on_lost(LostCalls lost);

 private:
  static constexpr std::size_t most_unread = 64 * 1024UL;

  Upstream* if_usable() const;

  Backend& backend_;
  Socket& client_;
  const ByteQueue& backlog_;

  std::shared_ptr<Upstream> upstream_;
  bool owns_ = false;
  std::uint32_t in_flight_ = 0;
  // How many calls may be in flight. It grows while replies are short, as TCP's window does, so
  // that a client that does not read cannot have the server prepare gigabytes for it.
  std::uint32_t window_ = 32;
  bool expects_long_reply_ = false;

  std::shared_ptr<Upstream> written_on_;
  bool written_on_several_ = false;

  std::optional<std::string> answer_;
  std::unique_ptr<LostCalls> loss_;
  int losses_in_a_row_ = 0;
  bool transaction_error_ = false;
};

}  // namespace precog::proxy
