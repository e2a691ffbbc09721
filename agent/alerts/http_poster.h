#pragma once

#include <chrono>
#include <expected>
#include <optional>

#include "agent/alerts/url.h"
#include "net/tls.h"

namespace precog::agent {

// Posts JSON to one URL. Redirections are not followed, and certificates are verified against the
// system's authorities.
class HttpPoster {
 public:
  using Result = std::expected<void, std::string>;
  static constexpr std::chrono::seconds timeout{10};

  // A post gives up at once when `stop`, a descriptor, becomes readable.
  HttpPoster(HttpUrl url, int stop);

  // Blocks for `timeout` at most. An error's text holds no part of the URL, which is a secret.
  Result post(const std::string& json) const;

 private:
  HttpUrl url_;
  int stop_;
  std::optional<TlsContext> tls_;
};

}  // namespace precog::agent
