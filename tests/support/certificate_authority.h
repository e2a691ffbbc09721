#pragma once

#include <precog/tls_files.h>

#include <stdexcept>

#include "tools/lab/process.h"
#include "tools/lab/scratch_directory.h"

namespace precog {

// A certificate authority that lives in a temporary directory.
class CertificateAuthority {
 public:
  CertificateAuthority() { make_certificate("authority", {}); }

  std::string certificate() const { return folder_.path() / "authority.crt"; }

  // `name` is the common name, and names the files. The holder trusts this authority.
  TlsFiles issue(const std::string& name, const std::string& other_names = "IP:127.0.0.1") const {
    const std::string stem = folder_.path() / name;
    make_certificate(name,
                     {"-CA", certificate(), "-CAkey", folder_.path() / "authority.key", "-addext",
                      "basicConstraints=CA:FALSE", "-addext", "subjectAltName=" + other_names});
    return {certificate(), stem + ".crt", stem + ".key"};
  }

  TlsFiles issue_expired(const std::string& name) const {
    TlsFiles files = issue(name);
    const std::string request = folder_.path() / "request";
    openssl({"req", "-new", "-key", files.key, "-subj", "/CN=" + name, "-out", request});
    openssl({"x509", "-req", "-in", request, "-CA", certificate(), "-CAkey",
             folder_.path() / "authority.key", "-days", "-1", "-out", files.certificate});
    return files;
  }

 private:
  void make_certificate(const std::string& name, std::vector<std::string> arguments) const {
    const std::string stem = folder_.path() / name;
    arguments.insert(
        arguments.begin(),
        {"req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj",
         "/CN=" + name, "-out", stem + ".crt", "-keyout", stem + ".key"});
    openssl(arguments);
  }

  void openssl(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), "openssl");
    lab::Process process{arguments, {.output = folder_.path() / "log"}};
    if (process.wait(std::chrono::seconds{60}) != 0) throw std::runtime_error{folder_.read("log")};
  }

  lab::ScratchDirectory folder_;
};

// `words`, followed by the flags that name `files`.
inline std::vector<std::string> with_tls(std::vector<std::string> words, const TlsFiles& files) {
  if (!files.ca.empty()) words.insert(words.end(), {"--tls-ca", files.ca});
  if (!files.certificate.empty()) words.insert(words.end(), {"--tls-cert", files.certificate});
  if (!files.key.empty()) words.insert(words.end(), {"--tls-key", files.key});
  return words;
}

}  // namespace precog
