#include "tools/cli/doctor_command.h"

#include <absl/strings/str_join.h>
#include <tools/cli/doctor.pb.h>

#include <format>
#include <print>

#include "common/printable.h"
#include "common/text.h"
#include "redis/login.h"
#include "tools/cli/agent_command.h"
#include "tools/cli/print.h"
#include "tools/doctor/diagnosis.h"
#include "tools/doctor/gather.h"

namespace precog::cli {
namespace {

using doctor::Diagnosis;

struct DoctorOptions {
  std::string url;
  bool json = false;
  std::chrono::milliseconds deadline{250};
  Credentials credentials;
};

std::string as_json(const std::string& address, const Diagnosis& diagnosis) {
  DoctorReport report;
  report.set_address(address);
  report.set_server(diagnosis.server);
  for (const auto& finding : diagnosis.findings) {
    auto& added = *report.add_findings();
    added.set_check(finding.check);
    added.set_severity(std::string{name(finding.severity)});
    added.set_summary(finding.summary);
    added.set_fix(finding.fix);
    auto& figures = *added.mutable_figures()->mutable_fields();
    for (const auto& [label, value] : finding.figures) figures[label].set_number_value(value);
  }
  for (const auto& check : diagnosis.passed) report.add_passed(check);
  for (const auto& [check, reason] : diagnosis.unchecked) {
    auto& added = *report.add_unchecked();
    added.set_check(check);
    added.set_reason(reason);
  }
  report.set_agent_acl(diagnosis.agent_acl);
  return json_of(report) + '\n';
}

std::string wrapped(std::string_view words) {
  constexpr std::size_t width = 80;
  std::string text;
  std::string line = " ";
  for (const auto word : split(words, ' ')) {
    if (line.size() > 1 && line.size() + 1 + word.size() > width) {
      text += std::exchange(line, " ") + '\n';
    }
    (line += ' ') += word;
  }
  return text + line + '\n';
}

std::string as_text(const std::string& address, const Diagnosis& diagnosis) {
  std::string text = std::format("{}: {}\n", address, diagnosis.server);
  if (exit_status(diagnosis) == 0) {
    text += diagnosis.unchecked.empty() ? "Nothing is wrong.\n"
                                        : "Nothing is wrong in what could be checked.\n";
  }
  for (const auto& finding : diagnosis.findings) {
    text += std::format("\n{}: {}\n{}{}", name(finding.severity), finding.check,
                        wrapped(finding.summary), wrapped("Fix: " + finding.fix));
  }
  if (!diagnosis.passed.empty())
    text += "\nPassed\n" + wrapped(absl::StrJoin(diagnosis.passed, ", "));

  std::map<std::string, std::vector<std::string>> checks_by_reason;
  for (const auto& [check, reason] : diagnosis.unchecked) checks_by_reason[reason].push_back(check);
  for (const auto& [reason, checks] : checks_by_reason) {
    text +=
        "\nNot checked\n" + wrapped(std::format("{}: {}.", absl::StrJoin(checks, ", "), reason));
  }
  return text + std::format("\nThe least ACL for all that the agent does\n  {}\n{}",
                            diagnosis.agent_acl,
                            wrapped("+config|get lets that user read requirepass, and "
                                    "+slowlog|get other clients' arguments. The agent can do "
                                    "with +ping +info alone, but then foresees less."));
}

std::string explained(const std::runtime_error& error, bool tls) {
  using Kind = ConnectionError::Kind;
  const auto* failure = dynamic_cast<const ConnectionError*>(&error);
  if (failure == nullptr) return error.what();
  const char* tls_hint = "; see --redis-ca, --redis-cert and --redis-key";
  const std::map<Kind, const char*> hints{
      {Kind::refused, "; nothing listens there"},
      {Kind::unreachable,
       tls ? "; it does not use TLS (try redis://), or it is frozen or out of reach"
           : "; it is frozen, held up by a slow command, out of reach, or not Redis"},
      {Kind::closed, tls ? tls_hint : "; it may expect TLS (rediss://)"},
      {Kind::tls, tls_hint},
      {Kind::auth, "; see --user, --password-file and PRECOG_PASSWORD"}};
  return std::format("{}{}", error.what(),
                     hints.contains(failure->kind()) ? hints.at(failure->kind()) : "");
}

int run(const DoctorOptions& options) {
  RedisAddress given = parse_redis_address(options.url);
  given.database = 0;  // No check looks inside one, and a user may lack SELECT.
  const std::string address = escaped(given.endpoint.name());
  const ConnectionSettings settings = LoginFactory{options.credentials}(std::move(given));
  doctor::Facts facts;
  try {
    facts = doctor::gather(settings, options.deadline);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error{
        std::format("cannot examine {}: {}", address, explained(error, settings.address.tls))};
  }
  const Diagnosis diagnosis = diagnose(facts);
  std::print("{}", (options.json ? as_json : as_text)(address, diagnosis));
  return exit_status(diagnosis);
}

}  // namespace

Command doctor_command() {
  const auto doctor = std::make_shared<DoctorOptions>();
  std::vector options{
      text("URL", "URL", doctor->url, "The server: a URL, host:port or socket path")
          .or_variable("PRECOG_REDIS")
          .required(),
      toggle("--json", doctor->json, "One JSON object"),
      duration("--deadline", doctor->deadline, 5ms, 1min, "How long callers wait for the server"),
  };
  add_credential_options(options, doctor->credentials);
  return {"doctor", "Check one server, changing nothing, and say what to fix", std::move(options),
          [doctor] { return run(*doctor); }};
}

}  // namespace precog::cli
