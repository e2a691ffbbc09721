#include "tools/lab/postgres_server.h"

#include <csignal>
#include <stdexcept>

#include "common/text.h"
#include "tools/lab/eventually.h"

namespace precog::lab {
namespace {

constexpr int nobody = 65534;

std::vector<std::string> unprivileged(std::vector<std::string> command) {
  command.front() = POSTGRES_PROGRAMS "/" + command.front();
  if (geteuid() != 0) return command;
  // A change of user clears the signal that ends a child with its parent, so it is set again.
  const auto id = std::to_string(nobody);
  command.insert(command.begin(), {"setpriv", "--reuid", id, "--regid", id, "--clear-groups",
                                   "--pdeathsig", "KILL", "env", "--chdir=/"});
  return command;
}

}  // namespace

PostgresServer::PostgresServer() {
  if (geteuid() == 0 && chown(directory_.path().c_str(), nobody, nobody) != 0) {
    throw std::runtime_error{"cannot give PostgreSQL its directory"};
  }
  if (!run({"initdb", "--pgdata", directory_.path() / "data", "--username", "precog", "--auth",
            "trust", "--no-sync", "--no-locale"})) {
    throw std::runtime_error{"initdb failed: " + directory_.read("log")};
  }
  start();
}

PostgresServer::~PostgresServer() { stop(); }

void PostgresServer::stop() {
  process_->signal(SIGINT);
  process_->wait(20s);
}

void PostgresServer::start() {
  process_.emplace(unprivileged({"postgres", "-D", directory_.path() / "data", "-h", "127.0.0.1",
                                 "-p", std::to_string(port_.number()), "-k", "", "-F"}),
                   Process::Options{.output = directory_.path() / "log"});
  if (!eventually([&] { return run({"pg_isready", "--dbname", address()}).has_value(); })) {
    throw std::runtime_error{"PostgreSQL did not start: " + directory_.read("log")};
  }
}

std::string PostgresServer::sql(const std::string& statement) const {
  const auto output = run({"psql", "--no-psqlrc", "-At", "--command", statement, address()});
  if (!output) throw std::runtime_error{"psql failed: " + directory_.read("log")};
  return std::string{trimmed(*output)};
}

std::optional<std::string> PostgresServer::run(const std::vector<std::string>& command) const {
  const auto output = directory_.write("output", "");
  Process process{unprivileged(command), {.output = output, .errors = directory_.path() / "log"}};
  if (process.wait(60s) != 0) return std::nullopt;
  return directory_.read("output");
}

}  // namespace precog::lab
