#include "agent/serving/security.h"

#include <algorithm>
#include <stdexcept>

#include "net/certificates.h"

namespace precog {

void check(const SecurityOptions& options) {
  const Certificates usable{options.tls};
  if (!options.admins.empty() && (!options.serves_tls() || options.tls.ca.empty())) {
    throw std::invalid_argument{
        "--admin names a client certificate, so it needs --tls-cert, --tls-key and --tls-ca"};
  }
  if (std::ranges::any_of(options.admins, &std::string::empty)) {
    throw std::invalid_argument{"--admin: the name is empty"};
  }
}

}  // namespace precog
