#include "net/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/stat.h>

#include <chrono>
#include <cstring>
#include <format>
#include <mutex>

#include "common/clock.h"
#include "net/connection_error.h"

namespace precog {
namespace {

using Context = std::shared_ptr<SSL_CTX>;

constexpr std::chrono::seconds retry_unusable_files{1};

void require_loaded(int result, const std::string& path) {
  if (result == 1) return;
  throw std::invalid_argument{std::format("cannot use {}: {}", path, take_tls_error())};
}

Context load(const TlsFiles& files, TlsContext::Side side) {
  if (files.certificate.empty() != files.key.empty()) {
    throw std::invalid_argument{"a certificate and its key must be given together"};
  }
  ERR_clear_error();
  Context owner{SSL_CTX_new(TLS_method()), SSL_CTX_free};
  SSL_CTX* context = owner.get();
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  // Replies carry their own lengths, so a bare close cannot truncate one unnoticed.
  SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_default_passwd_cb(context, no_passphrase);
  if (!files.certificate.empty()) {
    require_loaded(SSL_CTX_use_certificate_chain_file(context, files.certificate.c_str()),
                   files.certificate);
    require_loaded(SSL_CTX_use_PrivateKey_file(context, files.key.c_str(), SSL_FILETYPE_PEM),
                   files.key);
    require_loaded(SSL_CTX_check_private_key(context), files.key);
  }
  if (side == TlsContext::Side::server) {
    const int verify = SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT;
    SSL_CTX_set_verify(context, files.ca.empty() ? SSL_VERIFY_NONE : verify, nullptr);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);  // Most of its clients are idle.
    // A resumed session would outlast a change of the authority.
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
    SSL_CTX_set_num_tickets(context, 0);
  }
  if (files.ca.empty()) {
    SSL_CTX_set_default_verify_paths(context);
  } else {
    require_loaded(SSL_CTX_load_verify_file(context, files.ca.c_str()), files.ca);
  }
  return owner;
}

// Changes when a file is rewritten or replaced. Nothing if one is missing or is a pipe.
std::optional<std::string> version_of(const TlsFiles& files) {
  std::string version;
  for (const std::string* path : {&files.ca, &files.certificate, &files.key}) {
    if (path->empty()) continue;
    struct stat file{};
    if (stat(path->c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return std::nullopt;
    version += std::format("{} {} {}.{};", file.st_ino, file.st_size, file.st_ctim.tv_sec,
                           file.st_ctim.tv_nsec);
  }
  return version;
}

}  // namespace

std::string take_tls_error() {
  const auto code = ERR_get_error();
  ERR_clear_error();
  const char* reason =
      ERR_SYSTEM_ERROR(code) ? std::strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
  return reason != nullptr ? reason : "unknown error";
}

int no_passphrase(char*, int, int, void*) { return -1; }

class TlsContext::Impl {
 public:
  Impl(TlsFiles files, Side side)
      : files_{std::move(files)},
        side_{side},
        version_{version_of(files_)},
        context_{load(files_, side_)} {}

  Context current() {
    const std::lock_guard lock{mutex_};
    const auto version = version_of(files_);
    if (!version || version == version_ || clock_now() < retry_at_) return context_;
    try {
      context_ = load(files_, side_);
      version_ = version;
    } catch (const std::invalid_argument&) {
      retry_at_ = clock_now() + retry_unusable_files;
    }
    return context_;
  }

 private:
  const TlsFiles files_;
  const Side side_;
  std::mutex mutex_;
  std::optional<std::string> version_;
  Context context_;
  Instant retry_at_;
};

TlsContext::TlsContext(const TlsFiles& files, Side side)
    : impl_{std::make_shared<Impl>(files, side)} {}

TlsSession::TlsSession(const TlsContext& context, int socket)
    : ssl_{SSL_new(context.impl_->current().get()), SSL_free} {
  SSL_set_bio(ssl_.get(), BIO_new_socket(socket, BIO_NOCLOSE), BIO_new(BIO_s_mem()));
  SSL_set_accept_state(ssl_.get());
}

TlsSession::TlsSession(const TlsContext& context, int socket, const std::string& host)
    : TlsSession{context, socket} {
  SSL* ssl = ssl_.get();
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host.c_str()) != 1) {
    SSL_set1_host(ssl, host.c_str());
    SSL_set_tlsext_host_name(ssl, host.c_str());
  }
  SSL_set_connect_state(ssl);
}

bool TlsSession::handshake() {
  ERR_clear_error();
  const int result = SSL_do_handshake(ssl_.get());
  if (result != 1) throw_unless_waiting(result);
  return result == 1;
}

void TlsSession::encrypt(std::string_view plain) {
  ERR_clear_error();
  std::size_t written = 0;
  if (SSL_write_ex(ssl_.get(), plain.data(), plain.size(), &written) != 1) {
    throw ConnectionError{ConnectionError::Kind::tls, "TLS failed: " + take_tls_error()};
  }
}

std::size_t TlsSession::read(std::span<char> buffer) {
  ERR_clear_error();
  std::size_t size = 0;
  if (SSL_read_ex(ssl_.get(), buffer.data(), buffer.size(), &size) != 1) throw_unless_waiting(0);
  return size;
}

void TlsSession::take_output(std::string& wire) {
  BIO* output = SSL_get_wbio(ssl_.get());
  char* data = nullptr;
  const auto size = BIO_get_mem_data(output, &data);
  if (size <= 0) return;
  wire.append(data, size);
  BIO_reset(output);
}

void TlsSession::throw_unless_waiting(int result) const {
  const int error = SSL_get_error(ssl_.get(), result);
  if (error == SSL_ERROR_WANT_READ) return;
  if (error != SSL_ERROR_SSL) {
    throw ConnectionError{ConnectionError::Kind::closed, "the server closed the connection"};
  }
  std::string reason = take_tls_error();
  if (const long check = SSL_get_verify_result(ssl_.get()); check != X509_V_OK) {
    reason = X509_verify_cert_error_string(check);
  }
  throw ConnectionError{ConnectionError::Kind::tls, "TLS failed: " + reason};
}

}  // namespace precog
