#pragma once

#include <functional>
#include <memory>

#include "proxy/forwarding/session.h"

namespace precog::proxy {

// One application's connection. It decides when to read from it, and when to close it.
class Client final : public Socket {
 public:
  // `on_closed` may destroy the client only after the present turn of the loop.
  Client(std::shared_ptr<Backend> backend, Descriptor socket, std::unique_ptr<TlsSession> tls,
         std::size_t backlog_limit, std::function<void(Client&)> on_closed);

  // Reads no further request, and closes once those that it has are answered.
  void finish();
  // Closes it at once, for having passed a limit.
  void drop();
  // Enforces its time limits.
  void tick();

  std::size_t buffered() const { return backlog_.size() + unsent(); }
  const Backend& backend() const { return *backend_; }

 private:
  void on_ready() override;
  void handle_backlog();
  void read_requests();
  bool wants_input() const;
  bool is_done() const;
  void linger();
  void close();

  std::shared_ptr<Backend> backend_;
  std::function<void(Client&)> on_closed_;
  std::size_t backlog_limit_;
  ByteQueue backlog_;               // Read, and not yet handled.
  std::optional<Session> session_;  // Nothing once the client is closing.
  std::optional<Instant> finishing_since_;
  bool is_closed_ = false;
  Instant last_progress_;  // When it last had nothing unsent, or took some.
};

}  // namespace precog::proxy
