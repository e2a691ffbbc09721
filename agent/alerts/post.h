#pragma once

#include <chrono>
#include <optional>

#include "agent/alerts/url.h"
#include "net/tls.h"

namespace precog::agent {

// Posts JSON to one URL. Redirections are not followed, and certificates are verified against the
// system's authorities.
class Poster {
 public:
  static constexpr std::chrono::seconds patience{10};

  // A post gives up at once when `stop`, a descriptor, becomes readable.
  Poster(HttpUrl url, int stop);

  // Blocks for `patience` at most. Returns what went wrong, in words that hold no part of the URL.
  std::optional<std::string> post(const std::string& json) const;

 private:
  HttpUrl url_;
  int stop_;
  std::optional<TlsContext> tls_;
};

}  // namespace precog::agent
