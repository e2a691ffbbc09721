#pragma once

#include <memory>

namespace precog::agent {

// Protects the handlers of an object that may be destroyed while the event loop runs. Make it a
// member of that object. Cancelling a wait is not enough, because a handler that is already queued
// still runs as if it had succeeded.
class Lifetime {
 public:
  Lifetime() = default;
  Lifetime(const Lifetime&) = delete;

  // Wraps `handler` so that it does nothing once this is destroyed. It must run on the thread that
  // destroys this.
  template <typename Handler>
  auto guard(Handler handler) const {
    return [alive = std::weak_ptr{token_},
            handler = std::move(handler)](const auto&... results) mutable {
      if (!alive.expired()) handler(results...);
    };
  }

 private:
  const std::shared_ptr<char> token_ = std::make_shared<char>();
};

}  // namespace precog::agent
