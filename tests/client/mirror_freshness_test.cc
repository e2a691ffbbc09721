// An acknowledged mirrored write is never undone, or followed by the old value unmarked.
#include <netinet/in.h>
#include <poll.h>

#include "net/postgres/postgres_session.h"
#include "tests/client/mirror_fixture.h"

using namespace precog;
using namespace precog::test;

namespace {

bool is_new_or_marked(const Result& result, const std::string& value) {
  return result.answered() && (result.stale || result.reply.text == value);
}

bool serves_from_redis(Store& store, std::string_view key) {
  return eventually([&] {
    const Result result = store.get(key);
    return result.source == Source::primary && !result.stale;
  });
}

// Forwards one connection until its client sends `trigger`, and keeps those bytes for later.
class DelayingLink {
 public:
  DelayingLink(std::uint16_t server_port, std::string trigger)
      : server_{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)} {
    const sockaddr_in address{.sin_family = AF_INET,
                              .sin_port = htons(server_port),
                              .sin_addr = {htonl(INADDR_LOOPBACK)}};
    REQUIRE(connect(server_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) ==
            0);
    listen(port_.fd(), 1);
    held_ = in_background([this, trigger = std::move(trigger)] { return forward_until(trigger); });
  }

  std::string address() const { return port_.address(); }
  void hang_up_on_client() {
    held_.wait();
    client_ = Descriptor{};
  }
  // Returns the server's answer.
  std::string deliver() {
    pass_on(held_.get(), server_);
    return read_from(server_);
  }

 private:
  static std::string read_from(const Descriptor& end) {
    std::string bytes(65536, '\0');
    bytes.resize(std::max(0L, recv(end.get(), bytes.data(), bytes.size(), 0)));
    return bytes;
  }
  static void pass_on(const std::string& bytes, const Descriptor& end) {
    send(end.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }

  std::string forward_until(const std::string& trigger) {
    client_ = Descriptor{accept4(port_.fd(), nullptr, nullptr, SOCK_CLOEXEC)};
    std::array<pollfd, 2> ends{{{client_.get(), POLLIN, 0}, {server_.get(), POLLIN, 0}}};
    while (poll(ends.data(), ends.size(), 20'000) > 0) {
      const bool from_client = ends[0].revents != 0;
      std::string bytes = read_from(from_client ? client_ : server_);
      if (bytes.empty() || (from_client && bytes.contains(trigger))) return bytes;
      pass_on(bytes, from_client ? server_ : client_);
    }
    return {};
  }

  lab::ReservedPort port_;
  Descriptor server_;
  Descriptor client_;
  std::future<std::string> held_;
};

}  // namespace

TEST_CASE_METHOD(Mirrored,
                 "no store takes the old value for fresh after a write that Redis missed") {
  // Repairs are put off, so that only what the readers know can protect them.
  auto unrepaired = options();
  unrepaired.mirror.resync_interval = 1h;
  redis.call({"SET", "precog:mirror:run", info_field(redis, "run_id")});
  Store reader{unrepaired};
  const auto write_and_read = [&](Store& writer, const std::string& key, const auto& fault) {
    INFO(key);
    REQUIRE(reader.set(key, "old").source == Source::primary);
    REQUIRE(serves_from_redis(reader, key));
    fault();
    const Result written = writer.set(key, "new");
    CHECK(is_new_or_marked(reader.get(key), "new"));
    CHECK(is_new_or_marked(Store{unrepaired}.get(key), "new"));
    CHECK(written.status == Status::ok);
    CHECK(written.source == Source::second_store);
    CHECK(eventually([&] { return reader.get(key).reply.text == "new"; }));
  };

  Store writer{unrepaired};
  write_and_read(writer, "m:full", [&] { redis.call({"CONFIG", "SET", "maxmemory", "1"}); });
  redis.call({"CONFIG", "SET", "maxmemory", "0"});
  write_and_read(writer, "m:growth",
                 [&] { writer.gate().apply(about(redis.address(), cut({Scope::growth}))); });
  write_and_read(writer, "m:cut", [&] { writer.gate().apply(about(redis.address(), cut())); });

  const lab::ReservedPort closed;
  auto cut_off = unrepaired;
  cut_off.shards = {{closed.address()}};
  Store partitioned{cut_off};
  write_and_read(partitioned, "m:partition", [] {});

  auto hasty = unrepaired;
  hasty.attempt_timeout = 5ms;
  Store paused{hasty};
  write_and_read(paused, "m:pause", [&] { redis.call({"CLIENT", "PAUSE", "60000", "WRITE"}); });
}

TEST_CASE_METHOD(Mirrored, "a store that cannot list the pending keys marks what it reads") {
  const auto flaky = std::make_shared<BasicStore>(second);
  Store reader{options(flaky)};
  REQUIRE(reader.set("m:k", "old").answered());
  REQUIRE(serves_from_redis(reader, "m:k"));
  const int reads = flaky->reads;
  for (int read = 0; read < 100; ++read) reader.get("m:k");
  CHECK(flaky->reads < reads + 10);  // The repairer may have read it too.

  flaky->fails_listings = true;
  REQUIRE(eventually([&] { return reader.get("m:k").stale; }));
  const lab::ReservedPort closed;
  auto cut_off = options();
  cut_off.shards = {{closed.address()}};
  REQUIRE(Store{cut_off}.set("m:k", "new").answered());
  CHECK(is_new_or_marked(reader.get("m:k"), "new"));

  flaky->fails_listings = false;
  REQUIRE(serves_from_redis(reader, "m:k"));
  CHECK(reader.get("m:k").reply.text == "new");
}

TEST_CASE_METHOD(Mirrored, "a put that arrives after its caller gave up is refused") {
  const auto server_port = static_cast<std::uint16_t>(std::stoi(postgres.sql("SHOW port")));
  for (const bool hangs_up : {false, true}) {
    CAPTURE(hangs_up);
    DelayingLink link{server_port, "delayed"};
    PostgresStore distant{{.address = "postgresql://precog@" + link.address() +
                                      "/postgres?sslmode=disable&gssencmode=disable"}};
    distant.put("m:k", "first", soon());
    auto late = in_background(
        [&] { return distant.put("m:k", "delayed", hangs_up ? soon() : clock_now() + 300ms); });
    if (hangs_up) link.hang_up_on_client();
    CHECK_THROWS(late.get());

    second->put("m:k", "acknowledged", soon());
    CHECK_THAT(link.deliver(), Catch::Contains("INSERT 0 0"));
    CHECK(in_postgres("m:k") == "acknowledged");
  }

  // A put whose caller still waits is not lost to a long wait for a lock.
  PostgresSession locker{postgres.address(), soon()};
  const std::string lock = "(hashtext('precog_mirror'), hashtext(encode('m:k', 'hex')))::text";
  locker.query("SELECT pg_advisory_lock" + lock, {}, soon());
  auto patient = in_background([&] { return second->put("m:k", "patient", soon()); });
  CHECK(patient.wait_for(1200ms) == std::future_status::timeout);
  locker.query("SELECT pg_advisory_unlock" + lock, {}, soon());
  CHECK_NOTHROW(patient.get());
  CHECK(in_postgres("m:k") == "patient");
}
