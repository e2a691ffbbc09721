#pragma once

#include <string>

namespace precog::agent {

// Makes the folder that `flag` names, and throws std::system_error if it cannot be written to. A
// full disk is no error here: it may pass, and must not keep the agent from starting.
void prepare_directory(const std::string& flag, const std::string& path);

// Throws as prepare_directory() would, but makes nothing. An empty path is fine.
void check_directory(const std::string& flag, const std::string& path);

}  // namespace precog::agent
