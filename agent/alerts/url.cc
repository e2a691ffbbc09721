#include "agent/alerts/url.h"

#include <uriparser/Uri.h>

#include <algorithm>
#include <format>
#include <memory>
#include <stdexcept>

#include "common/text.h"

namespace precog::agent {
namespace {

constexpr std::size_t longest_url = 4096;

std::string text_of(const UriTextRangeA& range) {
  return range.first == nullptr ? "" : std::string{range.first, range.afterLast};
}

}  // namespace

HttpUrl parse_webhook_url(std::string_view text) {
  const std::string whole{trimmed(text)};
  if (whole.size() > longest_url) throw std::invalid_argument{"the URL is longer than 4096 bytes"};
  UriUriA uri;
  const bool parsed =
      uriParseSingleUriExA(&uri, whole.data(), whole.data() + whole.size(), nullptr) == URI_SUCCESS;
  const std::unique_ptr<UriUriA, void (*)(UriUriA*)> owner{parsed ? &uri : nullptr,
                                                           uriFreeUriMembersA};
  const std::string scheme = lower_case(split_once(whole, ':').first);
  if (scheme != "http" && scheme != "https") {
    throw std::invalid_argument{"the URL must begin with https:// or http://"};
  }
  if (!parsed || text_of(uri.hostText).empty()) {
    throw std::invalid_argument{
        "the URL is malformed; spaces, and / ? # @ % in a password, need percent-encoding"};
  }

  HttpUrl url{.tls = scheme == "https", .authority = text_of(uri.hostText)};
  if (uri.hostData.ip6 != nullptr) url.authority = "[" + url.authority + "]";
  const std::string port = text_of(uri.portText);
  const std::string credentials = text_of(uri.userInfo);
  const char* default_port = url.tls ? "443" : "80";
  // Without the added colon, credentials of one word would be taken for a password and not a user.
  const RedisAddress address = parse_redis_address(
      std::format("tcp://{}{}@{}:{}", credentials, credentials.contains(':') ? "" : ":",
                  url.authority, port.empty() ? default_port : port));
  url.endpoint = address.endpoint;
  url.user = address.user;
  url.password = address.password;
  if (!port.empty()) url.authority += ":" + port;
  for (const auto* segment = uri.pathHead; segment != nullptr; segment = segment->next) {
    url.path += "/" + text_of(segment->text);
  }
  if (url.path.empty()) url.path = "/";
  if (uri.query.first != nullptr) url.query = "?" + text_of(uri.query);
  return url;
}

HttpUrl parse_alertmanager_url(std::string_view text) {
  HttpUrl url =
      parse_webhook_url((text.contains("://") ? "" : "http://") + std::string{trimmed(text)});
  url.path.resize(std::min(url.path.find("/api/v"), url.path.find_last_not_of('/') + 1));
  url.path += "/api/v2/alerts";
  return url;
}

}  // namespace precog::agent
