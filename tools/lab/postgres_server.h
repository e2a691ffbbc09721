#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/lab/process.h"
#include "tools/lab/reserved_port.h"
#include "tools/lab/scratch_directory.h"

namespace precog::lab {

// A real PostgreSQL on loopback, with a new database. PostgreSQL refuses to run as root, so root
// runs it as nobody.
class PostgresServer {
 public:
  PostgresServer();
  ~PostgresServer();

  void stop();
  void start();  // Returns once it takes queries.

  std::string address() const { return "postgresql://precog@" + port_.address() + "/postgres"; }
  // What psql prints for it, without headers. Throws std::runtime_error if it fails.
  std::string sql(const std::string& statement) const;

 private:
  std::optional<std::string> run(const std::vector<std::string>& command) const;

  ScratchDirectory directory_;
  ReservedPort port_;
  std::optional<Process> process_;
};

}  // namespace precog::lab
