#pragma once

#include "common/time.h"
#include "redis/connection.h"
#include "tools/doctor/facts.h"

namespace precog::doctor {

// Queries the server, and reads the host if the server is shown to run on it. It changes nothing,
// and no command's cost grows with the keys or the clients. Throws std::runtime_error if INFO
// cannot be read, or if the server stops answering.
Facts gather(const ConnectionSettings& settings, Duration deadline);

// `root` is the folder that contains proc/ and sys/.
HostFacts read_host(pid_t pid, const std::string& root = "");

}  // namespace precog::doctor
