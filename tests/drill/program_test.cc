#include <catch2/catch.hpp>
#include <csignal>

#include "tools/drill/results.h"
#include "tools/drill/timing.h"
#include "tools/lab/eventually.h"
#include "tools/lab/process.h"
#include "tools/lab/scratch_directory.h"

namespace precog::drill {
namespace {

using Catch::Contains;

// precog-drill, with a temporary directory of its own.
struct DrillProcess {
  explicit DrillProcess(std::vector<std::string> command) {
    command.insert(command.begin(), lab::sibling_program("precog-drill"));
    process.emplace(command,
                    lab::Process::Options{.output = files.path() / "out",
                                          .errors = files.path() / "errors",
                                          .environment = {"TMPDIR=" + temporary.path().string()}});
  }

  lab::ScratchDirectory files;
  lab::ScratchDirectory temporary;
  std::optional<lab::Process> process;
};

// The processes that log to a file in `directory`, as the drill's children do.
int processes_using(const std::filesystem::path& directory) {
  int count = 0;
  for (const auto& entry : std::filesystem::directory_iterator{"/proc"}) {
    std::error_code gone;
    const std::string output = std::filesystem::read_symlink(entry.path() / "fd/1", gone);
    count += output.starts_with(directory.string()) ? 1 : 0;
  }
  return count;
}

TEST_CASE("run prints a line for each arm and writes a report") {
  const lab::ScratchDirectory directory;
  DrillProcess drill{{"run", "--scenario", "freeze", "--arm", "precog", "--json", "--html",
                      directory.path() / "page"}};
  REQUIRE(drill.process->wait(60s) == 0);
  const Results results = read_results(drill.files.path() / "out");
  REQUIRE(results.size() == 1);
  CHECK(results[0].scenario() == "freeze");
  CHECK(results[0].sent() > 2500);
  CHECK(results[0].cuts() >= 1);
  CHECK(results[0].has_reaction_ms());
  CHECK_THAT(directory.read("page"), Contains("<svg") && Contains("<table"));
  CHECK(is_empty(drill.temporary.path()));
}

TEST_CASE("an interrupted demo leaves no process and no file") {
  DrillProcess drill{{"demo"}};
  REQUIRE(lab::eventually([&] { return drill.files.read("out").contains("  0 s"); }));
  REQUIRE(processes_using(drill.temporary.path()) == 2);  // Redis and the agent.

  drill.process->signal(SIGTERM);
  CHECK(drill.process->wait(20s) == 128 + SIGTERM);
  CHECK(processes_using(drill.temporary.path()) == 0);
  CHECK(is_empty(drill.temporary.path()));
}

TEST_CASE("a bad request gets one line that names the cause") {
  const auto [command, cause] = GENERATE(table<std::vector<std::string>, std::string>({
      {{"run", "--scenario", "frieze"}, "there are: freeze"},
      {{"run", "--arm", "envoy"}, "there are: plain"},
      {{"run", "--arm", "hedge:dely=3"}, "no setting 'dely'"},
      {{"sweep", "--arm", "hedge:delay=soon"}, "NAME=NUMBER"},
      {{"run", "--repeats", "0"}, "--repeats"},
      {{"run", "--html", "/dev/null/page"}, "cannot write"},
      {{"report", "--contest", "/dev/null/saved"}, "cannot read"},
  }));
  DrillProcess drill{command};
  CHECK(drill.process->wait(20s) == 1);
  const std::string errors = drill.files.read("errors");
  CHECK_THAT(errors, Contains(cause));
  CHECK(std::ranges::count(errors, '\n') == 1);
}

}  // namespace
}  // namespace precog::drill
