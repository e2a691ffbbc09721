#include <absl/time/time.h>
#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "agent/agent.h"
#include "models/engine.h"
#include "proto/formats/model_file.h"
#include "tools/cli/offline.h"
#include "tools/cli/watch.h"

namespace precog::cli {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

// Each command's options live here until it has run. The command's result is the exit status.
struct Arguments {
  AgentOptions agent;
  SubscriptionOptions subscription;
  OfflineOptions offline;
  std::string model;
  bool json = false;
  std::function<int()> command;
};

CLI::Option* add_duration(CLI::App& app, const std::string& flag, milliseconds& value,
                          milliseconds least, milliseconds most, const std::string& help) {
  const auto text = [](milliseconds span) { return absl::FormatDuration(absl::FromChrono(span)); };
  const auto parse = [=, &value](const std::string& given) {
    absl::Duration parsed;
    if (absl::ParseDuration(given, &parsed)) value = absl::ToChronoMilliseconds(parsed);
    if (parsed == absl::ZeroDuration() || value < least || value > most) {
      throw CLI::ValidationError{
          flag, fmt::format("give a time with its unit, from {} to {}", text(least), text(most))};
    }
  };
  return app.add_option_function<std::string>(flag, parse, help)
      ->type_name("TIME")
      ->default_str(text(value));
}

CLI::App& add_command(CLI::App& app, Arguments& arguments, const char* name, const char* help,
                      std::function<int()> command) {
  return *app.add_subcommand(name, help)->callback([&arguments, run = std::move(command)] {
    arguments.command = run;
  });
}

void add_agent(CLI::App& app, Arguments& arguments) {
  AgentOptions& options = arguments.agent;
  auto& agent = add_command(app, arguments, "agent", "Watch shards and serve their verdicts", [&] {
    // Never a flag, which any user of the machine could read.
    if (const char* password = std::getenv("PRECOG_PASSWORD")) options.password = password;
    if (!arguments.model.empty()) options.parameters = formats::load_model(arguments.model);
    return run_agent(options, [&] {
      return std::make_unique<models::Engine>(options.deadline, options.parameters);
    });
  });
  agent.add_option("--redis", options.redis, "The shards: URLs, host:port or socket paths")
      ->type_name("URL")
      ->envname("PRECOG_REDIS")
      ->required();
  add_duration(agent, "--deadline", options.deadline, 5ms, 1min,
               "How long callers wait for a shard");
  agent.add_option("--listen", options.listen, "Where to serve gRPC: host:port or unix:/path")
      ->type_name("ADDR")
      ->capture_default_str();
  agent.add_flag("--insecure", options.insecure, "Allow --listen beyond this machine, without TLS");
  agent.add_option("--user", options.user, "The ACL user, for URLs without one")
      ->type_name("NAME")
      ->envname("PRECOG_USER");
  const auto add_file = [&](const char* flag, std::string& path, const char* help) {
    agent.add_option(flag, path, help)->type_name("FILE");
  };
  add_file("--password-file", options.password_file,
           "Holds the password, for URLs without one; or set PRECOG_PASSWORD");
  add_file("--redis-ca", options.redis_tls.ca, "The authority to trust for rediss://");
  add_file("--redis-cert", options.redis_tls.certificate, "A client certificate for rediss://");
  add_file("--redis-key", options.redis_tls.key, "That certificate's key");
  agent.add_flag_callback(
      "--no-write-probe", [&] { options.write_probe = false; },
      "Send no SETRANGE; judge faults of writes from INFO alone");
  agent.add_flag("--shadow", options.shadow, "Decide and report, but have no cut enforced");
  add_file("--model", arguments.model, "Parameters from precog tune");
  agent.add_option("--record", options.record_directory, "Write traces here, for replay and tune")
      ->type_name("DIR");
  agent.add_option("--record-limit", options.record_limit_bytes, "The most that traces may take")
      ->transform(CLI::AsSizeValue{false}.description(""))
      ->check(CLI::Range(std::uint64_t{1} << 16, std::uint64_t{1} << 50).description(""))
      ->type_name("SIZE")
      ->default_str("1GB");
  agent.add_option("--state-dir", options.state_directory, "Keep what shards have learned here")
      ->type_name("DIR");
}

void add_subscribers(CLI::App& app, Arguments& arguments) {
  SubscriptionOptions& options = arguments.subscription;
  auto& watch_command = add_command(app, arguments, "watch", "Print verdicts as they change",
                                    [&] { return watch(options, arguments.json); });
  auto& status_command = add_command(app, arguments, "status", "Print one table of verdicts",
                                     [&] { return status(options); });
  watch_command.add_flag("--json", arguments.json, "One JSON object a line");
  for (CLI::App* command : {&watch_command, &status_command}) {
    command->add_option("ADDR", options.agent, "The agent")->capture_default_str();
    command->add_option("--shard", options.shards, "Only this shard; may be repeated")
        ->type_name("URL")
        ->allow_extra_args(false);
  }
}

void add_offline(CLI::App& app, Arguments& arguments) {
  OfflineOptions& options = arguments.offline;
  auto& replay = add_command(app, arguments, "replay", "Judge traces again, and score the cuts",
                             [&] { return run_replay(options); });
  auto& tune = add_command(app, arguments, "tune", "Fit the model to traces",
                           [&] { return run_tune(options); });
  replay.add_flag("--json", options.json, "Verdicts as in watch; the score goes to stderr");
  tune.add_option("--out", options.out, "The model file to write")->type_name("FILE")->required();
  tune.add_option("--budget", options.budget, "Needless cuts to allow per shard-day")
      ->check(CLI::Range(0.0, 1e6).description(""))
      ->type_name("N")
      ->capture_default_str();
  tune.add_option("--seed", options.seed, "Of the search and of the choice of held-out data")
      ->type_name("N")
      ->capture_default_str();
  for (CLI::App* command : {&replay, &tune}) {
    command->add_option("TRACES", options.traces, "Files or folders from --record")->required();
    command->add_option("--model", options.model, "In place of the recorded parameters")
        ->type_name("FILE");
    add_duration(*command, "--deadline", options.deadline, 5ms, 1min,
                 "In place of the recorded one")
        ->default_str("");
    command->add_option("--report", options.report, "Write an HTML page too")->type_name("FILE");
  }
}

// CLI11 would repeat the arguments, and a misplaced URL may hold a password.
void refuse_extras(const CLI::App& app) {
  const auto extras = app.remaining(true);
  if (extras.empty()) return;
  const std::string& first = extras.front();
  const auto end = first.find_first_not_of("-abcdefghijklmnopqrstuvwxyz");
  if (first.starts_with("--")) throw CLI::ExtrasError{{first.substr(0, end)}};
  throw CLI::ValidationError{app.get_subcommands().empty() ? "unknown command"
                                                           : "unexpected argument"};
}

int run(int argc, char** argv) {
  CLI::App app{"precog tells Redis clients to stop sending before any timeout fires.", "precog"};
  app.set_version_flag("--version", "precog " PRECOG_VERSION);
  app.allow_extras()->require_subcommand(0, 1);
  Arguments arguments;
  add_agent(app, arguments);
  add_subscribers(app, arguments);
  add_offline(app, arguments);
  try {
    app.parse(argc, argv);
    refuse_extras(app);
    if (!arguments.command) throw CLI::RequiredError{"A command"};
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    fmt::print(stderr, "precog: {} (see --help)\n", error.what());
    return 2;
  }
  return arguments.command();
}

}  // namespace
}  // namespace precog::cli

int main(int argc, char** argv) {
  try {
    return precog::cli::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "precog: %s\n", error.what());
    return 1;
  }
}
