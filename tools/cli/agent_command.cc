#include "tools/cli/agent_command.h"

#include <print>

#include "agent/agent.h"
#include "agent/alerts/url.h"
#include "agent/dependencies/postgres_source.h"
#include "common/text.h"
#include "models/engine.h"
#include "tools/cli/config_file.h"
#include "tools/cli/tls_options.h"
#include "trace/model_file.h"

namespace precog::cli {
namespace {

Option shard_deadline_option(AgentOptions& agent) {
  const auto set = [&deadlines = agent.shard_deadlines](const std::string& given) {
    const auto equals = given.rfind('=');
    if (equals == std::string::npos) throw std::invalid_argument{"give SHARD=TIME"};
    std::chrono::milliseconds deadline{};
    deadline_option(deadline).set(given.substr(equals + 1));
    deadlines.emplace_back(given.substr(0, equals), deadline);
  };
  return {.name = "--shard-deadline",
          .value_name = "SHARD=TIME",
          .help = "The deadline of one shard, Cluster or Sentinel set",
          .set = set,
          .is_list = true};
}

// Each of these is also a key of the configuration file.
std::vector<Option> agent_options(AgentOptions& agent) {
  std::vector<Option> options{
      list("--redis", "URL", agent.redis, "The shards: URLs, host:port or socket paths")
          .or_variable("PRECOG_REDIS")
          .checked_by(parse_redis_address),
      list("--cluster", "URL", agent.cluster, "Find the shards from this Redis Cluster node")
          .checked_by(parse_redis_address),
      list("--sentinel", "URL", agent.sentinel, "Find the shards from this Sentinel")
          .checked_by(parse_redis_address),
      list("--upstream", "ADDR", agent.upstreams,
           "Relay these agents; a DNS name may stand for many")
          .checked_by(parse_agent_address),
      toggle("--local", agent.local, "Of the shards found, watch only those on this machine"),
      list("--announce", "HOST", agent.announce, "The names by which clients know this machine")
          .checked_by(parse_host),
      deadline_option(agent.deadline),
      shard_deadline_option(agent),
      text("--listen", "ADDR", agent.listen, "Where to serve gRPC: host:port or unix:/path")
          .checked_by(parse_agent_address),
      toggle("--insecure", agent.insecure, "Allow gRPC beyond this machine without TLS"),
      toggle("--allow-anonymous", agent.security.anonymous,
             "Let clients subscribe without a certificate, despite --tls-ca"),
      list("--admin", "NAME", agent.security.admins,
           "A client certificate with this name may drain and suspend"),
      text("--http", "ADDR", agent.http.address, "Serve a live page, metrics and health checks")
          .checked_by(unless_empty(parse_http_address)),
      list("--alertmanager", "URL", agent.alerts.alertmanagers, "Send alerts to these")
          .or_variable("PRECOG_ALERTMANAGER")
          .checked_by(unless_empty(agent::parse_alertmanager_url)),
      text("--webhook", "URL", agent.alerts.webhook, "Send alerts to this Slack-style webhook")
          .or_variable("PRECOG_WEBHOOK")
          .checked_by(unless_empty(agent::parse_webhook_url)),
      duration("--alert-hold", agent.alerts.hold, 1s, 1h,
               "How long trouble must be over before its alert resolves"),
      toggle("--no-write-probe", agent.write_probe,
             "Send no SETRANGE; judge faults of writes from INFO alone", false),
      toggle("--shadow", agent.shadow, "Decide and report, but have no cut enforced"),
      text("--model", "FILE", agent.model_file, "Parameters from precog tune"),
      text("--record", "DIR", agent.recording.record_directory,
           "Write traces here, for replay and tune"),
      size("--record-limit", agent.recording.record_limit_bytes, 1 << 16,
           "The most that traces may take"),
      text("--state-dir", "DIR", agent.recording.state_directory,
           "Keep what shards have learned here"),
      list("--sidekiq", "URL", agent.dependencies.sidekiq,
           "Warn of Sidekiq's queues in this database")
          .checked_by(parse_redis_address),
      list("--list", "KEY=URL", agent.dependencies.lists, "Warn of this list's length")
          .checked_by(parse_watched_list),
      duration("--queue-age", agent.dependencies.queue_age, 1s, 720h, "How long a job may wait"),
      count("--queue-length", agent.dependencies.queue_length, 1,
            "How many jobs may wait in one queue"),
      list("--postgres", "URL", agent.dependencies.postgres, "Warn of PostgreSQL's connections")
          .checked_by(agent::postgres_source),
  };
  add_tls_options(options, agent.security.tls);
  add_credential_options(options, agent.credentials);
  return options;
}

AgentOptions read_agent_options(const Configuration& given) {
  OptionValues values = given.flags;
  if (!given.file.empty()) {
    AgentOptions scratch;
    values.merge(read_config(given.file, agent_options(scratch)));
  }
  AgentOptions agent;
  apply_values(values, agent_options(agent));
  if (!agent.model_file.empty()) agent.recording.parameters = trace::load_model(agent.model_file);
  return agent;
}

}  // namespace

Command agent_command() {
  const auto scratch =
      std::make_shared<AgentOptions>();  // Receives each flag, only to validate it.
  const auto given = std::make_shared<Configuration>();
  const auto run = [given, scratch] {
    const auto read = [&] { return read_agent_options(*given); };
    if (!given->only_check) return run_agent(read, models::make_engine);
    check(read());
    std::println("the configuration is valid");
    return 0;
  };
  return {"agent", "Watch shards and serve their verdicts",
          options_with_file(given, agent_options(*scratch)), run};
}

Option deadline_option(std::chrono::milliseconds& deadline) {
  return duration("--deadline", deadline, 5ms, 1min, "How long callers wait for a shard");
}

std::function<void(const std::string&)> unless_empty(std::function<void(std::string_view)> parse) {
  return [parse = std::move(parse)](const std::string& given) {
    if (!trimmed(given).empty()) parse(given);
  };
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
