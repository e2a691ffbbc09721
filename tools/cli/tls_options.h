#pragma once

#include <precog/tls_files.h>

#include "tools/cli/command.h"

namespace precog::cli {

// The flags of every command that speaks gRPC.
inline void add_tls_options(std::vector<Option>& options, TlsFiles& files) {
  options.push_back(
      text("--tls-ca", "FILE", files.ca, "The authorities that gRPC peers must be from")
          .or_variable("PRECOG_TLS_CA"));
  options.push_back(text("--tls-cert", "FILE", files.certificate, "The certificate to show them")
                        .or_variable("PRECOG_TLS_CERT"));
  options.push_back(
      text("--tls-key", "FILE", files.key, "That certificate's key").or_variable("PRECOG_TLS_KEY"));
}

}  // namespace precog::cli
