#include "agent/target.h"

#include <sys/stat.h>

#include "agent/files.h"

namespace precog::agent {

void Target::reload_password() {
  // A pipe would block.
  struct stat file{};
  if (stat(password_file.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return;
  if (const auto text = read_file(password_file))
    settings.address.password = without_newline(*text);
}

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
