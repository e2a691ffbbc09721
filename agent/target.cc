#include "agent/target.h"

#include "agent/files.h"

namespace precog::agent {

std::string read_password_file(const std::string& path) {
  const auto text = read_file(path);
  if (!text) throw std::invalid_argument{"cannot read the password file " + path};
  return without_newline(*text);
}

std::string without_newline(std::string secret) {
  secret.erase(secret.find_last_not_of("\r\n") + 1);
  return secret;
}

}  // namespace precog::agent
