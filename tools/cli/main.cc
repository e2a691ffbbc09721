#include <grpc/support/log.h>

#include <CLI/CLI.hpp>

#include <format>
#include <print>

#include "tools/cli/agent_command.h"
#include "tools/cli/control_commands.h"
#include "tools/cli/doctor_command.h"
#include "tools/cli/man_page.h"
#include "tools/cli/print.h"
#include "tools/cli/proxy_command.h"
#include "tools/cli/trace_commands.h"
#include "tools/cli/watch_commands.h"

namespace precog::cli {
namespace {

void set(const Option& option, const std::string& value, const std::string& place = "") {
  try {
    option.set(value);
  } catch (const std::invalid_argument& error) {
    throw CLI::ValidationError{option.name + place, error.what()};
  }
}

bool is_flag(const Option& option) { return option.name.starts_with("--"); }

CLI::App& add_command(CLI::App& app, const Command& command) {
  CLI::App& parser = *app.add_subcommand(command.name, command.help);
  // If the command has arguments, a flag that takes a list must not swallow them.
  const bool has_arguments = !std::ranges::all_of(command.options, is_flag);
  for (const Option& option : command.options) {
    if (option.value_name.empty()) {
      parser.add_flag_callback(option.name, [&] { set(option, "true"); }, option.help);
      continue;
    }
    const auto take = [&](const CLI::results_t& values) {
      for (std::size_t i = 0; i < values.size(); ++i) {
        set(option, values[i], values.size() > 1 ? std::format(", value {}", i + 1) : "");
      }
      return true;
    };
    CLI::Option& added = *parser.add_option(option.name, CLI::callback_t{take}, option.help);
    added.type_name(is_flag(option) ? option.value_name : "")
        ->default_str(option.default_text)
        ->envname(option.variable)
        ->required(option.is_required);
    if (option.is_list) added.expected(1, -1)->allow_extra_args(!is_flag(option) || !has_arguments);
  }
  return parser;
}

// CLI11's own message would quote the arguments, and a misplaced URL may hold a password.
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
  const std::vector<Command> commands{
      agent_command(),   proxy_command(),  watch_command(), status_command(), drain_command(),
      suspend_command(), replay_command(), tune_command(),  doctor_command(),
  };
  app.add_flag_callback(
      "--manual", [&] { throw CLI::CallForVersion{man_page(commands), 0}; },
      "Print the man page's source");
  const Command* chosen = nullptr;
  for (const Command& command : commands) {
    add_command(app, command).callback([&] { chosen = &command; });
  }
  try {
    app.parse(argc, argv);
    refuse_extras(app);
    if (chosen == nullptr) throw CLI::RequiredError{"A command"};
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    const auto named = app.get_subcommands();
    std::println(stderr, "precog: {} (see precog {}--help)", error.what(),
                 named.empty() ? "" : named.front()->get_name() + " ");
    return 2;
  }
  return chosen->run();
}

}  // namespace
}  // namespace precog::cli

int main(int argc, char** argv) {
  // Silence gRPC's log, since each command reports a failed call itself.
  gpr_set_log_function([](gpr_log_func_args*) {});
  try {
    const int status = precog::cli::run(argc, argv);
    precog::cli::finish_output();
    return status;
  } catch (const std::exception& error) {
    const char* reason =
        std::ferror(stdout) != 0 ? "cannot write to standard output" : error.what();
    std::fprintf(stderr, "precog: %s\n", reason);
    return 1;
  }
}
