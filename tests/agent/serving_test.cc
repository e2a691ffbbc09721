#include <grpc/health/v1/health.pb.h>
#include <grpcpp/impl/codegen/client_unary_call.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <precog/v1/verdicts.grpc.pb.h>

#include <catch2/catch.hpp>
#include <csignal>

#include "agent/publish_throttle.h"
#include "agent/serving/verdict_cache.h"
#include "net/channel.h"
#include "tests/agent/run_precog.h"
#include "tests/agent/watched_redis.h"
#include "tools/lab/reserved_port.h"
#include "tools/lab/scratch_directory.h"

namespace precog {
namespace {

using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;
using grpc::internal::RpcMethod;

HealthCheckRequest about(const std::string& name) {
  HealthCheckRequest request;
  request.set_service(name);
  return request;
}

// Nothing if the agent does not know the name.
std::optional<bool> is_serving(const std::string& agent, const std::string& name) {
  HealthCheckResponse response;
  grpc::ClientContext context;
  const auto status =
      BlockingUnaryCall(open_channel(parse_agent_address(agent)).get(),
                        RpcMethod{"/grpc.health.v1.Health/Check", RpcMethod::NORMAL_RPC}, &context,
                        about(name), &response);
  if (status.error_code() == grpc::NOT_FOUND) return std::nullopt;
  REQUIRE(status.ok());
  return response.status() == HealthCheckResponse::SERVING;
}

}  // namespace

TEST_CASE("a stream starts with a filtered snapshot, and goes on with heartbeats") {
  const lab::ReservedPort wanted;
  const lab::ReservedPort other;
  Watch watch{{"--redis", wanted.address(), other.address()}};
  REQUIRE(watch.watcher.subscription().wait_for_snapshot(20s));

  v1::SubscribeRequest request;
  request.add_shards("localhost:" + std::to_string(wanted.number()));
  request.add_shards("elsewhere:1");
  request.set_heartbeat_ms(1);
  grpc::ClientContext context;
  const auto stub = v1::Verdicts::NewStub(open_channel(parse_agent_address(watch.agent.address())));
  const auto stream = stub->Subscribe(&context, request);
  v1::Update update;
  REQUIRE(stream->Read(&update));
  CHECK(update.snapshot());
  CHECK(update.heartbeat_ms() == 10);
  REQUIRE(update.verdicts_size() == 1);
  CHECK(update.verdicts(0).shard() == wanted.address());
  REQUIRE(update.unknown_shards_size() == 1);
  CHECK(update.unknown_shards(0) == "elsewhere:1");
  do {
    REQUIRE(stream->Read(&update));
    CHECK_FALSE(update.snapshot());
  } while (update.verdicts_size() > 0);

  watch.agent.process().signal(SIGTERM);
  CHECK(watch.agent.process().wait(20s) == 0);
}

TEST_CASE("a slow subscriber is given the latest verdict, with what is left of its lease") {
  agent::VerdictCache cache;
  agent::PendingUpdates pending{{}, cache};
  const Instant start{};
  CHECK(pending.take(start).snapshot());
  for (std::uint64_t i = 1; i <= 1000; ++i) {
    pending.note(
        cache.post({.state = State::cut, .shard = "a:1", .lease = 1s, .sequence = i}, start));
  }
  const auto update = pending.take(start + 300ms);
  REQUIRE(update.verdicts_size() == 1);
  CHECK(update.verdicts(0).sequence() == 1000);
  CHECK(update.verdicts(0).lease_ms() == 700);
  CHECK(pending.empty());
}

TEST_CASE("a fit replica's verdict is renewed, and ages while it waits to be sent") {
  const Verdict fit{.state = State::ok, .replica = Replica{true, 500ms}};
  agent::PublishThrottle throttle{{.shard = "a:1"}};
  agent::VerdictCache cache;
  const Instant start{};
  cache.post(*throttle.consider(start, fit), start);
  CHECK(throttle.consider(start + 100ms, fit) == nullptr);
  CHECK(throttle.consider(start + 200ms, fit) != nullptr);
  const auto sent_after = [&](Duration wait) {
    return agent::PendingUpdates{{}, cache}.take(start + wait).verdicts(0).replica();
  };
  CHECK(sent_after(300ms).staleness_ms() == 800);
  CHECK(sent_after(300ms).fit());
  CHECK_FALSE(sent_after(max_lease).fit());
}

TEST_CASE("a subscriber is told of a name as it appears, passes between shards and goes") {
  agent::VerdictCache cache;
  v1::SubscribeRequest request;
  request.add_shards("n:1");
  agent::PendingUpdates pending{request, cache};
  const auto hear = [&](const std::vector<std::string>& names) {
    pending.note(names);
    const auto update = pending.take({});
    std::string heard;
    for (const auto& verdict : update.verdicts()) heard += verdict.shard();
    for (const auto& name : update.unknown_shards()) heard += "no " + name;
    return heard;
  };
  CHECK(hear({}) == "no n:1");
  CHECK(hear(cache.post({.shard = "a:1"}, {})).empty());
  CHECK(hear(cache.post({.shard = "a:1", .aliases = {"n:1"}}, {})) == "a:1");
  CHECK(hear(cache.post({.shard = "b:1", .aliases = {"n:1"}}, {})) == "b:1");
  CHECK(hear(cache.remove("b:1")) == "a:1");
  CHECK(hear(cache.post({.shard = "a:1"}, {})) == "no n:1");
  CHECK(hear(cache.remove("a:1")).empty());
  CHECK(cache.entries().empty());
}

TEST_CASE("a stuck subscriber is sent a snapshot, not a list of all that came and went") {
  agent::VerdictCache cache;
  agent::PendingUpdates pending{{}, cache};
  pending.take({});
  pending.note(cache.post({.shard = "stays:1"}, {}));
  for (int port = 1; port <= 1000; ++port) {
    const std::string shard = "goes:" + std::to_string(port);
    pending.note(cache.post({.shard = shard}, {}));
    pending.note(cache.remove(shard));
  }
  const auto update = pending.take({});
  CHECK(update.snapshot());
  CHECK(update.verdicts_size() == 1);
  CHECK(update.unknown_shards().empty());
}

TEST_CASE("health follows cuts of reads only, and none that is suspended") {
  WatchedRedis shard;
  const auto serving = [&] {
    return is_serving(shard.watch.agent.address(), shard.redis.address()).value();
  };
  CHECK(is_serving(shard.watch.agent.address(), "").value());
  CHECK_FALSE(is_serving(shard.watch.agent.address(), "elsewhere:6379").has_value());
  shard.redis.call({"CONFIG", "SET", "maxmemory", "1"});
  shard.await(State::cut, "memory");
  CHECK(lab::eventually(serving));
  shard.redis.process().signal(SIGSTOP);
  CHECK(lab::eventually([&] { return !serving(); }));
  run_precog({"suspend", "--for", "1m", "--agent", shard.watch.agent.address()});
  CHECK(lab::eventually(serving));
}

TEST_CASE("a health Watch reports each change, outlives others, and lets the agent stop") {
  WatchedRedis shard{{}, patient_deadline};
  const auto channel = open_channel(parse_agent_address(shard.watch.agent.address()));
  using Reader = grpc::ClientReader<HealthCheckResponse>;
  const auto watch = [&](grpc::ClientContext& context, const std::string& name) {
    return std::unique_ptr<Reader>{grpc::internal::ClientReaderFactory<HealthCheckResponse>::Create(
        channel.get(), {"/grpc.health.v1.Health/Watch", RpcMethod::SERVER_STREAMING}, &context,
        about(name))};
  };
  const auto next = [](Reader& reader) {
    HealthCheckResponse response;
    REQUIRE(reader.Read(&response));
    return response.status();
  };
  for (const auto& name : {shard.redis.address(), std::string{"elsewhere:6379"}}) {
    grpc::ClientContext context;
    const auto brief = watch(context, name);
    CHECK((next(*brief) == HealthCheckResponse::SERVICE_UNKNOWN) == name.starts_with("else"));
    context.TryCancel();
    brief->Finish();
  }
  grpc::ClientContext context;
  const auto lasting = watch(context, shard.redis.address());
  CHECK(next(*lasting) == HealthCheckResponse::SERVING);
  shard.redis.process().signal(SIGKILL);
  CHECK(next(*lasting) == HealthCheckResponse::NOT_SERVING);
  shard.redis.restart();
  CHECK(next(*lasting) == HealthCheckResponse::SERVING);
  shard.watch.agent.process().signal(SIGTERM);
  CHECK(shard.watch.agent.process().wait(60s) == 0);
  CHECK_FALSE(lasting->Finish().ok());
}

TEST_CASE("a subscriber goes blind when the agent is lost during a cut, and finds it again") {
  WatchedRedis shard;
  shard.redis.process().signal(SIGSTOP);
  shard.await(State::cut);
  shard.watch.agent.process().signal(GENERATE(SIGKILL, SIGSTOP));
  shard.await(State::blind);
  shard.redis.process().signal(SIGCONT);
  shard.watch.agent.restart();
  CHECK(shard.await(State::ok).shard == shard.redis.address());
}

TEST_CASE("watch prints a line for each change, and status a table") {
  WatchedRedis shard;
  const auto status = run_precog({"status", shard.watch.agent.address()});
  CHECK(status.status == 0);
  CHECK_THAT(status.output, Catch::StartsWith("SHARD") && Catch::Contains(shard.redis.address()));

  const lab::ScratchDirectory folder;
  lab::Process watch{
      {lab::sibling_program("precog"), "watch", shard.watch.agent.address(), "--json"},
      {.output = folder.path() / "out"}};
  const auto prints = [&](const std::string& rest) {
    const std::string line = R"({"shard":")" + shard.redis.address() + R"(","state":)" + rest;
    return lab::eventually([&] { return folder.read("out").contains(line); });
  };
  CHECK(prints(R"("ok","scopes":[],"cause":"")"));
  shard.redis.process().signal(SIGSTOP);
  CHECK(prints(R"("cut","scopes":["reads","writes"],"cause":"stall")"));
  shard.watch.agent.process().signal(SIGKILL);
  CHECK(prints(R"("blind","scopes":[],"cause":"agent_lost")"));
  watch.signal(SIGINT);
  CHECK(watch.wait(20s) == 0);
}

TEST_CASE("a mistake on the command line gives one line and a failure") {
  const lab::ReservedPort busy;
  listen(busy.fd(), 1);
  const lab::ReservedPort unused;
  const std::string redis = unused.address();
  using Words = std::vector<std::string>;
  const std::vector<std::pair<Words, std::string>> mistakes{
      {{}, "command"},
      {{"agent"}, "--redis"},
      {{"agent", "--redis", redis, "--colour=hunter2"}, "--colour"},
      {{"agent", "redis://:hunter2@" + redis, "--redis", redis}, "unexpected"},
      {{"agent", "--redis", redis, "redis://:hunter2@localhost:0"}, "value 2: the port"},
      {{"agent", "--redis", redis, "--deadline", "100"}, "unit"},
      {{"agent", "--redis", redis, "--password-file", "hunter2"}, "password file"},
      {{"agent", "--redis", "rediss://" + redis, "--redis-ca", "/no/such/file"}, "/no/such/file"},
      {{"agent", "--redis", redis, "--listen", busy.address()}, "in use"},
      {{"agent", "--redis", redis, "--listen", "0.0.0.0:1"}, "--insecure"},
      {{"watch", "localhost:port"}, "port"},
      {{"status", unused.address()}, "no agent"},
  };
  for (const auto& [arguments, words] : mistakes) {
    const auto outcome = run_precog(arguments);
    CHECK(outcome.status > 0);
    CHECK_THAT(outcome.errors, Catch::Contains(words) && !Catch::Contains("hunter2"));
    CHECK(std::ranges::count(outcome.errors, '\n') == 1);
  }
}

}  // namespace precog
