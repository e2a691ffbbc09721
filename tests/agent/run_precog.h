#pragma once

#include "tools/lab/process.h"
#include "tools/lab/scratch_directory.h"

namespace precog {

struct RunResult {
  std::optional<int> status;
  std::string output;
  std::string errors;
};

inline RunResult run_precog(std::vector<std::string> arguments) {
  const lab::ScratchDirectory folder;
  arguments.insert(arguments.begin(), lab::sibling_program("precog"));
  lab::Process process{arguments,
                       {.output = folder.path() / "out", .errors = folder.path() / "err"}};
  const auto status = process.wait(std::chrono::seconds{30});
  return {status, folder.read("out"), folder.read("err")};
}

}  // namespace precog
