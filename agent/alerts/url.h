#pragma once

#include "net/address.h"

namespace precog::agent {

// Any part of it may be a secret.
struct HttpUrl {
  Endpoint endpoint;
  bool tls = false;
  std::string authority;  // For the Host header.
  std::string path;
  std::string query;  // With its question mark.
  std::string user;
  std::string password;
};

// Both throw std::invalid_argument, which never quotes the text.
HttpUrl parse_webhook_url(std::string_view text);
// Takes the URL of its page, of its API, or host:port, and gives that of POST /api/v2/alerts.
HttpUrl parse_alertmanager_url(std::string_view text);

}  // namespace precog::agent
