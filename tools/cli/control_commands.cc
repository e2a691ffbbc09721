#include "tools/cli/control_commands.h"

#include <precog/v1/control.grpc.pb.h>

#include <format>
#include <future>
#include <map>
#include <print>

#include "common/clock.h"
#include "common/duration_text.h"
#include "common/printable.h"
#include "net/channel.h"
#include "net/resolve.h"
#include "proto/control.h"
#include "tools/cli/control_channel.h"
#include "tools/cli/tls_options.h"

namespace precog::cli {
namespace {

using std::chrono::milliseconds;

constexpr auto call_timeout = 5s;

struct ControlArguments {
  std::string shard;
  milliseconds length{};
  bool end = false;
  std::vector<std::string> agents;
  TlsFiles tls;
};

// Makes one gRPC call, and writes what to print if it succeeds.
using ControlCall =
    std::function<grpc::Status(v1::Control::Stub&, grpc::ClientContext&, std::string&)>;

struct AgentReply {
  bool succeeded = false;
  std::string text;
};

AgentReply call_agent(const AgentAddress& address, Certificates* certificates,
                      const ControlCall& call) {
  const Endpoint& agent = address.endpoint;
  const auto channel = open_control_channel(address, certificates);
  if (!channel) return {false, printable(agent.name() + ": " + channel.error())};
  v1::Control::Stub stub{channel->grpc};
  grpc::ClientContext context;
  context.set_deadline(grpc_deadline(clock_now() + call_timeout));
  std::string text;
  const grpc::Status status = call(stub, context, text);
  if (status.error_code() == grpc::DEADLINE_EXCEEDED) {
    text = "no answer in time; the agent may still obey";
  } else if (!status.ok()) {
    text = failure_reason(status, certificates);
  }
  if (!channel->stranger.empty())
    text += std::format(" (this agent belongs to {})", channel->stranger);
  return {status.ok(), printable(agent.name() + ": " + text)};
}

// A name may stand for several relays, and each has clients of its own.
std::vector<Endpoint> agents_behind(const Endpoint& name) {
  if (name.is_local()) return {name};
  return numeric_endpoints(name, resolve(name).get());
}

// Calls the agents in parallel, so that a dead one delays no other.
int call_agents(ControlArguments given, const ControlCall& call) {
  if (given.end == (given.length > 0s)) throw std::invalid_argument{"give either --for or --end"};
  const bool is_default = given.agents.empty();
  if (is_default) given.agents.emplace_back(default_agent_address);
  const auto certificates = load_certificates(given.tls);
  std::map<std::string, AgentAddress> agents;
  for (const auto& address : given.agents) {
    const Endpoint name = parse_agent_address(address);
    for (const Endpoint& agent : agents_behind(name)) {
      agents[agent.name()] = {agent, name.host, is_default};
    }
  }
  std::vector<std::future<AgentReply>> replies;
  replies.reserve(agents.size());
  for (const auto& [key, agent] : agents) {
    replies.push_back(std::async(std::launch::async, call_agent, agent, certificates.get(), call));
  }
  int status = 0;
  for (auto& pending : replies) {
    const AgentReply reply = pending.get();
    if (reply.succeeded) {
      std::println("{}", reply.text);
    } else {
      std::println(stderr, "precog: {}", reply.text);
      status = 1;
    }
  }
  return status;
}

int drain(const ControlArguments& given) {
  v1::DrainRequest request;
  request.set_shard(parse_redis_address(given.shard).endpoint.name());
  request.set_duration_ms(given.length.count());
  return call_agents(given, [&](auto& stub, auto& context, std::string& text) {
    v1::DrainResponse response;
    grpc::Status status = stub.Drain(&context, request, &response);
    if (given.end) {
      text = response.was_drained() ? "is no longer drained" : "was not drained";
    } else if (response.shadow()) {
      text = "would be drained for " + format_duration(given.length) +
             ", but traffic is unchanged while cuts are in shadow or suspended";
    } else {
      text = "is drained for " + format_duration(given.length);
    }
    text = response.shard() + " " + text;
    return status;
  });
}

int suspend(const ControlArguments& given) {
  v1::SuspendRequest request;
  request.set_duration_ms(given.length.count());
  return call_agents(given, [&](auto& stub, auto& context, std::string& text) {
    v1::SuspendResponse response;
    grpc::Status status = stub.Suspend(&context, request, &response);
    if (given.end) {
      text = response.was_suspended() ? "cuts are no longer suspended" : "cuts were not suspended";
    } else {
      text = "all cuts are suspended for " + format_duration(given.length);
    }
    return status;
  });
}

std::vector<Option> control_options(ControlArguments& given, std::chrono::hours longest) {
  std::vector options{duration("--for", given.length, 1ms, longest,
                               std::format("How long, from now: at most {}h", longest.count())),
                      toggle("--end", given.end, "End it now"),
                      list("--agent", "ADDR", given.agents, "The agent or relay; may be repeated")
                          .checked_by(parse_agent_address)};
  options.back().default_text = default_agent_address;
  add_tls_options(options, given.tls);
  return options;
}

}  // namespace

Command drain_command() {
  const auto given = std::make_shared<ControlArguments>();
  auto options = control_options(*given, longest_drain);
  options.push_back(text("SHARD", "SHARD", given->shard, "Its address or URL")
                        .required()
                        .checked_by(parse_redis_address));
  return {"drain", "Cut a shard ahead of planned work", std::move(options),
          [given] { return drain(*given); }};
}

Command suspend_command() {
  const auto given = std::make_shared<ControlArguments>();
  return {"suspend", "Have no cut enforced for a time", control_options(*given, longest_suspension),
          [given] { return suspend(*given); }};
}

}  // namespace precog::cli
