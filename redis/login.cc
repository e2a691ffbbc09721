#include "redis/login.h"

#include <absl/strings/strip.h>
#include <sys/stat.h>

#include <format>
#include <utility>

#include "common/whole_file.h"

namespace precog {
namespace {

// Far above any INFO or slow log, and small enough that a hostile server takes little memory.
constexpr std::size_t largest_reply = 1 << 20;

// Secrets often end in one.
std::string without_newline(std::string secret) {
  secret.erase(secret.find_last_not_of("\r\n") + 1);
  return secret;
}

// The errors leave out the path, in case a password was given in its place.
std::string read_password_file(const std::string& path) {
  std::string text;
  try {
    text = read_whole(path);
  } catch (const std::runtime_error& error) {
    throw std::invalid_argument{std::format("cannot read the password file: {}", error.what())};
  }
  if (text.find('\0') != std::string::npos) {
    throw std::invalid_argument{
        "the password file has zero bytes, as UTF-16 does; save it as UTF-8"};
  }
  return without_newline(std::string{absl::StripPrefix(text, "\xEF\xBB\xBF")});
}

}  // namespace

LoginFactory::LoginFactory(Credentials credentials) : credentials_{std::move(credentials)} {
  credentials_.password = credentials_.password_file.empty()
                              ? without_newline(credentials_.password)
                              : read_password_file(credentials_.password_file);
}

Login LoginFactory::operator()(RedisAddress address) {
  std::string password_file;
  if (address.user.empty()) address.user = credentials_.user;
  if (address.password.empty()) {
    address.password = credentials_.password;
    password_file = credentials_.password_file;
  }
  if (address.tls && !tls_) tls_.emplace(credentials_.tls);
  return {{.address = std::move(address), .tls = tls_, .reply_limit = largest_reply},
          password_file};
}

bool Login::reload_password() {
  // A pipe would block.
  struct stat file{};
  if (stat(password_file.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return false;
  try {
    const std::string password = read_password_file(password_file);
    return std::exchange(settings.address.password, password) != password;
  } catch (const std::invalid_argument&) {
    return false;
  }
}

}  // namespace precog
