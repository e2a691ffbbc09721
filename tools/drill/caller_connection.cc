#include "tools/drill/caller_connection.h"

#include <poll.h>

#include <algorithm>
#include <vector>

#include "tools/drill/fallback_server.h"

namespace precog::drill {

CallerConnection::CallerConnection(std::uint16_t port)
    : settings_{.address = {.endpoint = {"127.0.0.1", port}}} {}

void CallerConnection::open() {
  if (connection_) return;
  const Resolution peers = resolve(settings_.address.endpoint);
  connection_ = std::make_unique<Connection>(settings_, peers.get().front());
}

void CallerConnection::send(const Call& call) {
  if (connection_ && connection_->has_input()) advance();  // Notices a hang-up while idle.
  const auto words = command_for(call);
  call_ = call;
  reply_ = {};
  status_ = Status::waiting;
  try {
    open();
    connection_->queue(std::vector<std::string_view>{words.begin(), words.end()});
    connection_->flush();
    ++pending_replies_;
  } catch (const ConnectionError&) {
    close();
  }
}

void CallerConnection::wait_for_any(std::initializer_list<CallerConnection*> connections,
                                    Instant until, int interrupt) {
  std::vector<CallerConnection*> waiting{connections};
  const auto is_finished = [](const CallerConnection* each) {
    return each->status_ != Status::waiting;
  };
  std::erase_if(waiting, is_finished);
  while (!waiting.empty() && std::ranges::none_of(waiting, is_finished)) {
    std::vector<pollfd> watched;
    for (const CallerConnection* each : waiting) {
      const short events = each->connection_->wants_to_write() ? POLLIN | POLLOUT : POLLIN;
      watched.push_back({.fd = each->connection_->fd(), .events = events});
    }
    watched.push_back({.fd = interrupt, .events = POLLIN});
    if (!poll_until(watched, until)) return;
    for (std::size_t index = 0; index < waiting.size(); ++index) {
      if (watched[index].revents != 0) waiting[index]->advance();
    }
    if (watched.back().revents != 0) return;
  }
}

CallerConnection::Status CallerConnection::ask(const Call& call, Instant until, int interrupt) {
  send(call);
  wait_for_any({this}, until, interrupt);
  return status_;
}

void CallerConnection::close() {
  connection_.reset();
  pending_replies_ = 0;
  if (status_ == Status::waiting) status_ = Status::broken;
}

Responder CallerConnection::responder() const {
  return reply_.text.starts_with(FallbackServer::reply_prefix) ? Responder::fallback
                                                               : Responder::shard;
}

void CallerConnection::advance() {
  try {
    connection_->advance();
    while (auto reply = connection_->take_reply()) {
      if (--pending_replies_ > 0) continue;
      reply_ = *std::move(reply);
      status_ = is_expected_reply(reply_, call_) ? Status::answered : Status::rejected;
    }
  } catch (const ConnectionError&) {
    close();
  }
}

}  // namespace precog::drill
