#include "tools/cli/man_page.h"

#include <absl/strings/str_replace.h>

#include <format>

namespace precog::cli {
namespace {

constexpr const char* page_head = R"(.TH PRECOG 1 "" "precog" "User Commands"
.nh
.ad l
.SH NAME
precog \- tell Redis clients to stop sending before any timeout fires
.SH SYNOPSIS
.B precog
.I COMMAND
.RI [ OPTION ]...
.br
.B precog
.BR \-\-help " | " \-\-version " | " \-\-manual
.SH DESCRIPTION
The agent watches Redis and Valkey shards, and streams a verdict on each to its subscribers over
gRPC: \fBok\fR, \fBwarn\fR (trouble ahead), \fBcut\fR (do not send) or \fBblind\fR (it cannot tell).
Only a cut changes traffic, and a cut lapses within two seconds unless the agent renews it.
.PP
A \fITIME\fR has a unit, as in 250ms, 30s or 10m.
Each command takes \fB\-\-help\fR.
.SH COMMANDS
)";

constexpr const char* page_tail = R"(.SH ENVIRONMENT
.TP
.B PRECOG_PASSWORD
The password of the servers whose URLs have none.
.PP
Other variables are listed with the flags that they stand in for.
.SH SIGNALS
The agent reloads its configuration on SIGHUP, and stops on SIGTERM or SIGINT.
.SH FILES
.TP
.I /etc/precog/precog.toml
The configuration of precog.service. Its keys are the flags of \fBprecog agent\fR.
.TP
.I /etc/precog/proxy.toml
The configuration of precog-proxy.service. Its keys are the flags of \fBprecog proxy\fR.
.TP
.I /var/lib/precog
What that service has learned of its shards.
.SH EXAMPLES
.nf
precog agent \-\-redis 127.0.0.1:6379 \-\-deadline 100ms
precog status
precog drain 127.0.0.1:6379 \-\-for 30s
precog suspend \-\-for 10m
.fi
.SH SEE ALSO
The full manual is in \fI/usr/share/doc/precog\fR.
)";

std::string roff_escaped(const std::string& text) {
  return "\\&" + absl::StrReplaceAll(text, {{"\\", "\\e"}, {"-", "\\-"}, {"\n", " "}});
}

std::string option_entry(const Option& option) {
  std::string text = ".TP\n";
  if (option.name.starts_with("--")) text += std::format("\\fB{}\\fR ", roff_escaped(option.name));
  text += std::format("\\fI{}\\fR{}\n{}.\n", roff_escaped(option.value_name),
                      option.is_list ? "..." : "", roff_escaped(option.help));
  if (option.is_required) text += "Required.\n";
  if (!option.default_text.empty()) text += "Default: " + roff_escaped(option.default_text) + ".\n";
  if (!option.variable.empty()) text += "Or set " + option.variable + ".\n";
  return text;
}

}  // namespace

std::string man_page(const std::vector<Command>& commands) {
  std::string page = page_head;
  for (const Command& command : commands) {
    page += std::format(".SS precog {}\n{}.\n", command.name, roff_escaped(command.help));
    for (const Option& option : command.options) page += option_entry(option);
  }
  return page + page_tail;
}

}  // namespace precog::cli
