#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/lab/process.h"
#include "tools/lab/reserved_port.h"
#include "tools/lab/scratch_directory.h"

namespace precog::lab {

// A real `precog agent` on a loopback port of its own. It may not be listening yet.
class AgentProcess {
 public:
  // `arguments` follow "precog agent", such as {"--redis", address, "--deadline", "100ms"}.
  explicit AgentProcess(const std::vector<std::string>& arguments,
                        std::vector<std::string> environment = {});

  // Ends any running process and starts another on the same port.
  void restart();

  std::string address() const { return port_.address(); }
  Process& process() { return *process_; }
  std::string log() const { return directory_.read("log"); }

 private:
  ScratchDirectory directory_;
  ReservedPort port_;
  std::vector<std::string> command_;
  std::vector<std::string> environment_;
  std::optional<Process> process_;
};

}  // namespace precog::lab
