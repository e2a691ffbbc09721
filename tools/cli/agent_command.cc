#include "tools/cli/agent_command.h"

#include "agent/agent.h"
#include "models/engine.h"
#include "proto/formats/model_file.h"
#include "tools/cli/tls_options.h"

namespace precog::cli {
namespace {

using namespace std::chrono_literals;

// Each of these is also a key of the configuration file.
std::vector<Option> agent_options(AgentOptions& agent) {
  std::vector<Option> options{
      list("--redis", "URL", agent.redis, "The shards: URLs, host:port or socket paths")
          .or_variable("PRECOG_REDIS"),
      duration("--deadline", agent.deadline, 5ms, 1min, "How long callers wait for a shard"),
      text("--listen", "ADDR", agent.listen, "Where to serve gRPC: host:port or unix:/path"),
      toggle("--insecure", agent.insecure, "Allow gRPC beyond this machine without TLS"),
      toggle("--allow-anonymous", agent.security.anonymous,
             "Let clients subscribe without a certificate, despite --tls-ca"),
      list("--admin", "NAME", agent.security.admins,
           "A client certificate with this name may drain and suspend"),
      text("--http", "ADDR", agent.http.address, "Serve a live page, metrics and health checks"),
      list("--alertmanager", "URL", agent.alerts.alertmanagers, "Send alerts to these")
          .or_variable("PRECOG_ALERTMANAGER"),
      text("--webhook", "URL", agent.alerts.webhook, "Send alerts to this Slack-style webhook")
          .or_variable("PRECOG_WEBHOOK"),
      duration("--alert-hold", agent.alerts.hold, 1s, 1h,
               "How long trouble must be over before its alert resolves"),
      toggle("--no-write-probe", agent.write_probe,
             "Send no SETRANGE; judge faults of writes from INFO alone", false),
      toggle("--shadow", agent.shadow, "Decide and report, but have no cut enforced"),
      text("--model", "FILE", agent.model_file, "Parameters from precog tune"),
      text("--record", "DIR", agent.record_directory, "Write traces here, for replay and tune"),
      size("--record-limit", agent.record_limit_bytes, 1 << 16, "The most that traces may take"),
      text("--state-dir", "DIR", agent.state_directory, "Keep what shards have learned here"),
      list("--sidekiq", "URL", agent.around.sidekiq, "Warn of Sidekiq's queues in this database"),
      list("--list", "KEY=URL", agent.around.lists, "Warn of this list's length"),
      duration("--queue-age", agent.around.queue_age, 1s, 720h, "How long a job may wait"),
      count("--queue-length", agent.around.queue_length, "How many jobs may wait in one queue"),
      list("--postgres", "URL", agent.around.postgres, "Warn of PostgreSQL's connections"),
  };
  add_tls_options(options, agent.security.tls);
  add_credential_options(options, agent.credentials);
  return options;
}

}  // namespace

Command agent_command() {
  const auto agent = std::make_shared<AgentOptions>();
  return {"agent", "Watch shards and serve their verdicts", agent_options(*agent), [agent] {
            if (!agent->model_file.empty())
              agent->parameters = formats::load_model(agent->model_file);
            return run_agent(*agent, [&] {
              return std::make_unique<models::Engine>(agent->deadline, agent->parameters);
            });
          }};
}

void add_credential_options(std::vector<Option>& options, Credentials& credentials) {
  // Never a flag, which any user of the machine could read.
  if (const char* password = std::getenv("PRECOG_PASSWORD")) credentials.password = password;
  options.insert(
      options.end(),
      {text("--user", "NAME", credentials.user, "The ACL user, for URLs without one")
           .or_variable("PRECOG_USER"),
       text("--password-file", "FILE", credentials.password_file,
            "Holds the password, for URLs without one; or set PRECOG_PASSWORD"),
       text("--redis-ca", "FILE", credentials.tls.ca, "The authority to trust for rediss://"),
       text("--redis-cert", "FILE", credentials.tls.certificate,
            "A client certificate for rediss://"),
       text("--redis-key", "FILE", credentials.tls.key, "That certificate's key")});
}

}  // namespace precog::cli
