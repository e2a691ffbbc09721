#include <catch2/catch.hpp>

#include "subscription/silence_detector.h"
#include "subscription/subscriber.h"
#include "subscription/upstream_supervisor.h"
#include "tests/support/verdicts.h"

namespace precog::test {
namespace {

// Records what is asked of the network.
struct FakeTransport : Transport {
  void add_agent(const std::string& host) {
    const Endpoint endpoint{host, 1};
    agents.addresses[endpoint.name()] = {endpoint};
  }

  ResolvedAgents look_up(Instant /*now*/) override { return agents; }
  StreamId open(const AgentAddress& agent, const StreamRequest& /*request*/) override {
    streams[++last] = agent.endpoint.host;
    return last;
  }
  void close(StreamId stream) override { streams.erase(stream); }

  ResolvedAgents agents;
  std::map<StreamId, std::string> streams;  // Those that are open, with their hosts.
  StreamId last = 0;
};

StreamEvent snapshot(StreamId stream, const Verdict& verdict, std::uint64_t agent_id = 0) {
  return {StreamEvent::Kind::update, stream, {{verdict}, {}, true, agent_id}};
}

struct SupervisorFixture : FakeTransport, UpstreamSupervisor::Owner {
  using Kinds = std::vector<UpstreamEvent::Kind>;
  static constexpr std::uint64_t own_id = 7;

  bool is_nearby(const Endpoint& /*upstream*/) override { return false; }
  void on_event(UpstreamEvent event) override { events.push_back(event.kind); }
  void on_contact(bool /*nearby*/, Instant /*at*/) override { ++contacts; }

  UpstreamSupervisor supervisor{*this, *this, own_id, 1};
  Kinds events;
  int contacts = 0;
};

}  // namespace

TEST_CASE("a stream is silent after its missed heartbeats, but not because of the reader's pause") {
  struct Stream {
    SilenceTimer timer;
  };
  SilenceDetector detector{at(0s)};
  std::map<StreamId, Stream> streams{{1, {detector.on_open({.heartbeat = 100ms}, at(0s))}}};
  Update update{.verdicts = {about("a", cut())}};
  update.verdicts[0].lease = 1s;
  detector.on_update(streams[1].timer, update, at(0s));
  CHECK(detector.next_check() == at(300ms));
  SECTION("the agent is silent") {
    CHECK_FALSE(detector.find_silent(streams, at(300ms - 1us)));
    detector.on_wake(at(300ms), at(300ms));
    CHECK(detector.find_silent(streams, at(300ms)));
    CHECK_FALSE(detector.find_silent(streams, at(300ms)));
  }
  SECTION("the reader was paused") {
    detector.on_wake(at(300ms), at(400ms));
    CHECK_FALSE(detector.find_silent(streams, at(400ms)));
    detector.on_update(streams[1].timer, update, at(400ms));
    CHECK(update.verdicts[0].lease == 600ms);
  }
}

TEST_CASE("a subscriber keeps its verdicts during a failover, for 250 ms at most") {
  FakeTransport transport;
  transport.add_agent("first");
  transport.add_agent("second");
  Subscriber subscriber{transport, {}, GENERATE(1U, 2U, 3U)};
  subscriber.dial(at(0s));
  subscriber.handle(snapshot(1, about("a", ok())), at(0s));
  const std::string lost = transport.streams.at(1);
  subscriber.handle({StreamEvent::Kind::silent, 1}, at(1s));
  subscriber.dial(at(1s));
  REQUIRE(transport.streams.size() == 1);
  CHECK(transport.streams.at(2) != lost);
  CHECK(subscriber.next_due() == at(1150ms));
  subscriber.dial(at(1150ms));
  CHECK(transport.streams.at(3) == lost);
  CHECK(subscriber.expire(at(1250ms - 1us)).empty());
  SECTION("an agent answers in time") {
    subscriber.handle(snapshot(2, about("a", ok())), at(1250ms - 1us));
    CHECK(subscriber.expire(at(2s)).empty());
    CHECK(transport.streams.size() == 1);
  }
  SECTION("none does") { CHECK(subscriber.expire(at(1250ms)).at(0).cause == "agent_lost"); }
}

TEST_CASE_METHOD(SupervisorFixture,
                 "a relay gives up a silent upstream after 3 s, and dials again") {
  using enum UpstreamEvent::Kind;
  add_agent("sidecar");
  supervisor.advance(at(0s));
  supervisor.handle(snapshot(1, about("a", ok())), at(0s));
  supervisor.advance(at(0s));
  supervisor.handle({StreamEvent::Kind::silent, 1}, at(1s));
  supervisor.advance(at(4s - 1us));
  CHECK(events == Kinds{update, all_tried, silent});
  supervisor.advance(at(4s));
  CHECK(events.back() == ended);
  CHECK(streams.empty());
  supervisor.advance(at(4050ms));
  CHECK(streams.size() == 1);
}

TEST_CASE_METHOD(SupervisorFixture,
                 "only an upstream that watches shards proves that the network works") {
  for (const char* host : {"a-self", "b-twin", "c-sidecar"}) add_agent(host);
  supervisor.advance(at(0s));
  const Verdict own = about("a", ok());
  Verdict relayed = own;
  relayed.source = "c-sidecar:1";
  supervisor.handle(snapshot(1, own, own_id), at(0s));
  supervisor.handle(snapshot(2, relayed), at(0s));
  supervisor.handle({StreamEvent::Kind::update, 2}, at(0s));
  CHECK(contacts == 0);
  supervisor.handle(snapshot(3, own), at(0s));
  supervisor.handle({StreamEvent::Kind::update, 3}, at(0s));
  CHECK(contacts == 2);
  supervisor.advance(at(1min));
  CHECK(streams == decltype(streams){{2, "b-twin"}, {3, "c-sidecar"}});
}

}  // namespace precog::test
