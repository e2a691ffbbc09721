#pragma once

#include "common/time.h"
#include "redis/connection.h"
#include "tools/doctor/facts.h"

namespace precog::doctor {

// Asks the server, and reads the host if the server proves to be on it. It changes nothing, and no
// command's cost grows with the keys or the clients. Throws std::runtime_error if there is no INFO
// to be had, or if the server stops answering.
Facts gather(const ConnectionSettings& settings, Duration deadline);

// `root` holds proc/ and sys/.
Host read_host(pid_t pid, const std::string& root = "");

}  // namespace precog::doctor
