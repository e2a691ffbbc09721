#pragma once

#include <precog/tls_files.h>

#include <mutex>
#include <string>

namespace precog {

// What the files of a TlsFiles held at one moment.
struct Pems {
  std::string ca;
  std::string certificate;
  std::string key;
  bool operator==(const Pems&) const = default;
};

// Follows PEM files as they are replaced. A renewal takes several writes, so a set that is missing,
// cut short or mismatched leaves the last good one in force. All members are thread-safe.
class Certificates {
 public:
  // Throws std::invalid_argument, naming the file that it cannot use.
  explicit Certificates(TlsFiles files);

  struct Current {
    Pems pems;
    std::string
        problem;  // Why the new files were not used, or that the certificate is out of date.
  };
  // Reads the files again.
  Current current();

 private:
  Pems read() const;

  const TlsFiles files_;
  std::mutex mutex_;
  Pems good_;
};

}  // namespace precog
