#include "net/certificates.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <array>
#include <cstring>
#include <format>
#include <fstream>
#include <vector>

#include "net/tls.h"

namespace precog {
namespace {

template <typename Object>
using Owned = std::unique_ptr<Object, void (*)(Object*)>;

// Several times a system's whole bundle of authorities.
constexpr std::size_t largest_file = 1 << 20;

[[noreturn]] void cannot_use(const std::string& path, std::string_view reason) {
  ERR_clear_error();
  throw std::invalid_argument{std::format("cannot use {}: {}", path, reason)};
}

std::string read_pem(const std::string& path) {
  if (path.empty()) return {};
  std::ifstream file{path, std::ios::binary};
  std::string text;
  for (std::array<char, 4096> piece{}; file && text.size() <= largest_file;) {
    file.read(piece.data(), piece.size());
    text.append(piece.data(), file.gcount());
  }
  if (text.size() > largest_file) cannot_use(path, "it is over the limit of 1 MB");
  if (!file.eof()) cannot_use(path, std::strerror(errno));
  return text;
}

Owned<BIO> reader_of(const std::string& text) {
  ERR_clear_error();
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free_all};
}

std::vector<Owned<X509>> parse_certificates(const std::string& text, const std::string& path) {
  const auto reader = reader_of(text);
  std::vector<Owned<X509>> certificates;
  while (X509* next = PEM_read_bio_X509(reader.get(), nullptr, no_passphrase, nullptr)) {
    certificates.emplace_back(next, X509_free);
  }
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    cannot_use(path, "a certificate in it is damaged or cut short");
  }
  if (certificates.empty()) cannot_use(path, "it holds no certificate in PEM form");
  ERR_clear_error();
  return certificates;
}

void check(const Pems& pems, const TlsFiles& files) {
  if (!files.ca.empty()) parse_certificates(pems.ca, files.ca);
  if (files.certificate.empty()) return;
  const auto chain = parse_certificates(pems.certificate, files.certificate);
  const Owned<EVP_PKEY> key{
      PEM_read_bio_PrivateKey(reader_of(pems.key).get(), nullptr, no_passphrase, nullptr),
      EVP_PKEY_free};
  if (!key) cannot_use(files.key, "it holds no private key in PEM form without a passphrase");
  if (X509_check_private_key(chain.front().get(), key.get()) != 1) {
    cannot_use(files.key, "it is not the key of " + files.certificate);
  }
  // This applies the system's policy, such as its minimum key size.
  const Owned<SSL_CTX> context{SSL_CTX_new(TLS_method()), SSL_CTX_free};
  if (SSL_CTX_use_certificate(context.get(), chain.front().get()) != 1) {
    cannot_use(files.certificate, take_tls_error());
  }
}

// Only a warning: a program must start even though its certificate has expired.
std::string problem_with_dates(const Pems& pems, const std::string& path) {
  if (path.empty()) return {};
  const auto chain = parse_certificates(pems.certificate, path);
  if (X509_cmp_current_time(X509_get0_notAfter(chain.front().get())) < 0) {
    return path + " has expired";
  }
  const bool early = X509_cmp_current_time(X509_get0_notBefore(chain.front().get())) > 0;
  return early ? path + " is not valid yet" : "";
}

}  // namespace

Certificates::Certificates(TlsFiles files) : files_{std::move(files)} {
  if (files_.certificate.empty() != files_.key.empty()) {
    throw std::invalid_argument{"a certificate and its key must be given together"};
  }
  good_ = read();
  check(good_, files_);
}

Certificates::Current Certificates::current() {
  const std::lock_guard lock{mutex_};
  try {
    if (Pems pems = read(); pems != good_) {
      check(pems, files_);
      good_ = std::move(pems);
    }
    return {good_, problem_with_dates(good_, files_.certificate)};
  } catch (const std::invalid_argument& error) {
    return {good_, std::format("{}; the earlier files stay in force", error.what())};
  }
}

Pems Certificates::read() const {
  return {read_pem(files_.ca), read_pem(files_.certificate), read_pem(files_.key)};
}

}  // namespace precog
