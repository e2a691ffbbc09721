#include "agent/serving/server_credentials.h"

#include <grpc/grpc.h>
#include <grpc/grpc_security.h>

#include <optional>
#include <utility>

#include "agent/log.h"
#include "net/certificates.h"

namespace precog::agent {
namespace {

grpc_ssl_client_certificate_request_type client_certificate_policy(
    const SecurityOptions& security) {
  if (security.tls.ca.empty()) return GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE;
  return security.anonymous ? GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_AND_VERIFY
                            : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY;
}

// Through gRPC's C interface, because the file watcher of its C++ one takes up whatever it reads,
// and then fails every handshake for as long as the files are bad.
class ReloadingCredentials final : public grpc::ServerCredentials {
 public:
  explicit ReloadingCredentials(const SecurityOptions& security)
      : certificates_{security.tls},
        credentials_{grpc_ssl_server_credentials_create_with_options(
                         grpc_ssl_server_credentials_create_options_using_config_fetcher(
                             client_certificate_policy(security), fetch, this)),
                     grpc_server_credentials_release} {}

  // Takes the lock so as to be ordered after the last fetch on gRPC's threads.
  ~ReloadingCredentials() override { const std::lock_guard lock{mutex_}; }

  void SetAuthMetadataProcessor(const std::shared_ptr<grpc::AuthMetadataProcessor>&) override {
    throw std::logic_error{"clients are known by their certificates alone"};
  }

 private:
  int AddPortToServer(const std::string& address, grpc_server* server) override {
    return grpc_server_add_http2_port(server, address.c_str(), credentials_.get());
  }

  static grpc_ssl_certificate_config_reload_status fetch(
      void* self, grpc_ssl_server_certificate_config** config) {
    *config = static_cast<ReloadingCredentials*>(self)->changed_config();
    return *config != nullptr ? GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW
                              : GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
  }

  grpc_ssl_server_certificate_config* changed_config() {
    const std::lock_guard lock{mutex_};
    const auto [pems, problem] = certificates_.current();
    if (std::exchange(logged_problem_, problem) != problem && !problem.empty()) log::warn(problem);
    if (pems == served_) return nullptr;
    if (std::exchange(served_, pems)) log::info("new TLS files are in force");
    const grpc_ssl_pem_key_cert_pair pair{pems.key.c_str(), pems.certificate.c_str()};
    // gRPC aborts without some authority, even when it asks clients for no certificate.
    const std::string& authorities = pems.ca.empty() ? pems.certificate : pems.ca;
    return grpc_ssl_server_certificate_config_create(authorities.c_str(), &pair, 1);
  }

  Certificates certificates_;
  std::mutex mutex_;  // Guards the next two.
  std::optional<Pems> served_;
  std::string logged_problem_;
  std::unique_ptr<grpc_server_credentials, void (*)(grpc_server_credentials*)> credentials_;
};

}  // namespace

std::shared_ptr<grpc::ServerCredentials> server_credentials(const SecurityOptions& security) {
  if (!security.serves_tls()) return grpc::InsecureServerCredentials();
  return std::make_shared<ReloadingCredentials>(security);
}

}  // namespace precog::agent
