#include "proxy/forwarding/forwarder.h"

#include <algorithm>
#include <format>
#include <utility>

namespace precog::proxy {
namespace {

constexpr std::size_t widest_window = 256;
constexpr std::size_t window_bytes = 1 << 20;

// Adds a line to the text of INFO, which is a bulk string or a verbatim one.
std::string with_proxy_line(std::string reply) {
  constexpr std::string_view line = "precog_proxy:1\r\n";
  if (!reply.starts_with('$') && !reply.starts_with('=')) return reply;
  const std::string_view body = std::string_view{reply}.substr(reply.find('\n') + 1);
  const auto first_line_end = body.find("# Server\r\n");
  if (first_line_end == std::string_view::npos) return reply;
  const auto at = body.find('\n', first_line_end) + 1;
  return std::format("{}{}\r\n{}{}{}", reply.front(), body.size() - 2 + line.size(),
                     body.substr(0, at), line, body.substr(at));
}

}  // namespace

Forwarder::~Forwarder() {
  if (!is_idle()) upstream_->forget(*this);
  give_back();
}

Upstream* Forwarder::share(Pool& pool, Lane lane) {
  if (owns_) return if_usable();
  if (!is_idle()) {
    const bool may_follow =
        pool.is_lane(*upstream_, lane) || pool.is_lane(*upstream_, Lane::writes);
    return may_follow ? if_usable() : nullptr;
  }
  if (upstream_ && upstream_->rejection()) return nullptr;
  if (const auto& shared = pool.shared(lane); shared != upstream_) upstream_ = shared;
  return if_usable();
}

Upstream* Forwarder::borrow(Pool& pool) {
  if (!owns_) {
    if (!is_idle() || (upstream_ && upstream_->rejection())) return nullptr;
    upstream_ = pool.lend(*this);
    owns_ = upstream_ != nullptr;
  }
  return if_usable();
}

void Forwarder::borrow_write_connection(const Pool& pool) {
  if (owns_ || !written_on_ || written_on_several_) return;
  const bool is_free = written_on_->is_ready() && written_on_->owner() == nullptr &&
                       written_on_->is_trusted() && &written_on_->pool() == &pool;
  if (!is_free) return;
  upstream_ = written_on_;
  upstream_->set_owner(this);
  owns_ = true;
}

Upstream* Forwarder::if_usable() const {
  const bool usable = upstream_ && upstream_->is_ready() && !upstream_->is_congested();
  return usable ? upstream_.get() : nullptr;
}

void Forwarder::give_back() {
  if (std::exchange(owns_, false)) upstream_->set_owner(nullptr);
}

void Forwarder::send(Call call, std::string_view request, bool resendable) {
  ++in_flight_;
  call.client = this;
  upstream_->send(call, request, resendable);
}

void Forwarder::note_write() {
  if (written_on_ == upstream_) return;
  written_on_several_ = written_on_ != nullptr;
  written_on_ = upstream_;
}

bool Forwarder::has_written_elsewhere() const {
  return written_on_ && (written_on_several_ || written_on_ != upstream_);
}

void Forwarder::forget_writes() {
  written_on_.reset();
  written_on_several_ = false;
}

std::optional<Rejection> Forwarder::take_rejection() {
  if (!upstream_ || !upstream_->rejection()) return std::nullopt;
  return std::exchange(upstream_, nullptr)->rejection();
}

void Forwarder::write(std::string_view reply) {
  client_.write(reply);
  wake();
}

void Forwarder::on_reply(const Call& call, std::size_t size) {
  --in_flight_;
  losses_in_a_row_ = 0;
  expects_long_reply_ = size > Upstream::largest_shared_message;
  if (window_ < widest_window) ++window_;
  if (window_ * size > window_bytes) window_ = std::max<std::size_t>(window_bytes / size, 1);
  if (call.expect == Expect::blocking || call.expect == Expect::answer) return;
  backend_.stats().note_latency(std::max(backend_.loop().now() - call.since, Duration{1}));
}

void Forwarder::on_captured_reply(const Call& call, std::string reply) {
  on_reply(call, reply.size());
  if (call.expect == Expect::answer) {
    answer_ = std::move(reply);
    return wake();
  }
  if (call.expect == Expect::info) return write(with_proxy_line(std::move(reply)));
  write(reply);
}

void Forwarder::on_lost(LostCalls lost) {
  if (!is_idle()) ++losses_in_a_row_;
  in_flight_ = 0;
  owns_ = false;
  loss_ = std::make_unique<LostCalls>(std::move(lost));
  wake();
}

}  // namespace precog::proxy
