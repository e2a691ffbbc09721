#include "redis/login.h"

#include <absl/strings/strip.h>

#include <filesystem>
#include <format>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>

#include "common/file_io.h"
#include "common/require.h"

namespace precog {
namespace {

// Far above any INFO or slow log, and small enough that a hostile server takes little memory.
constexpr std::size_t largest_reply = 1 << 20;

// Editors and `echo` put a newline after a secret.
std::string without_newline(std::string secret) {
  secret.erase(secret.find_last_not_of("\r\n") + 1);
  return secret;
}

// Whether reading could block, as with a FIFO, a terminal or a piped /dev/stdin.
bool is_stream(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_other(path, ignored);
}

// The errors leave out the path, in case a password was given in its place.
std::string read_password_file(const std::string& path) {
  std::string text;
  try {
    text = read_small_file(path);
  } catch (const std::runtime_error& error) {
    throw std::invalid_argument{std::format("cannot read the password file: {}", error.what())};
  }
  if (text.contains('\0')) {
    throw std::invalid_argument{
        "the password file has zero bytes, as UTF-16 does; save it as UTF-8"};
  }
  return std::string{absl::StripPrefix(text, "\xEF\xBB\xBF")};
}

// One server's password, from a file that may be rotated. It is kept until that server rejects it,
// because the file may be half-written, or may have changed ahead of the server. Thread-safe.
class PasswordFile {
 public:
  PasswordFile(std::string path, std::string password)
      : path_{std::move(path)}, password_{std::move(password)} {}

  std::string password() {
    const std::lock_guard lock{mutex_};
    return password_;
  }

  void read_again() try {
    const std::string text = is_stream(path_) ? "" : read_password_file(path_);
    const std::lock_guard lock{mutex_};
    // A file is empty between being truncated and being written.
    if (!text.empty()) password_ = without_newline(text);
  } catch (const std::invalid_argument&) {
    return;  // The last good password stays in use.
  }

 private:
  const std::string path_;
  std::mutex mutex_;
  std::string password_;
};

}  // namespace

LoginFactory::LoginFactory(Credentials credentials, const LoginFactory* previous)
    : credentials_{std::move(credentials)} {
  const std::string& path = credentials_.password_file;
  std::string& password = credentials_.password;
  if (previous != nullptr && is_stream(path)) {
    require(path == previous->credentials_.password_file,
            "the password file is a pipe or a device, which is read only at the start");
    password = previous->credentials_.password;
  } else {
    password = without_newline(path.empty() ? password : read_password_file(path));
  }
}

ConnectionSettings LoginFactory::operator()(RedisAddress address) {
  const bool has_own_password = !address.password.empty();
  if (address.user.empty()) address.user = credentials_.user;
  if (!has_own_password) address.password = credentials_.password;
  if (address.tls && !tls_) tls_.emplace(credentials_.tls);
  ConnectionSettings settings{
      .address = std::move(address), .tls = tls_, .reply_limit = largest_reply};
  if (has_own_password || credentials_.password_file.empty()) return settings;
  const auto file =
      std::make_shared<PasswordFile>(credentials_.password_file, credentials_.password);
  settings.password = std::bind_front(&PasswordFile::password, file);
  settings.on_login_rejected = std::bind_front(&PasswordFile::read_again, file);
  return settings;
}

}  // namespace precog
