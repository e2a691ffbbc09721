#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <precog/gate.h>
#include <precog/v1/control.grpc.pb.h>
#include <precog/v1/verdicts.grpc.pb.h>

#include <catch2/catch.hpp>
#include <list>

#include "agent/serving/publisher.h"
#include "net/channel.h"
#include "tests/agent/run_precog.h"
#include "tests/agent/watched_redis.h"
#include "tests/support/certificate_authority.h"
#include "tools/lab/reserved_port.h"
#include "tools/lab/scratch_directory.h"

namespace precog {
namespace {

namespace fs = std::filesystem;
using Catch::Contains;

// The agent's server, in this process, with one shard.
struct Server {
  explicit Server(const SecurityOptions& security = {}) : publisher{endpoint, security} {
    publisher.publish({.state = State::ok, .shard = "a:1"});
    publisher.open();
  }

  // Why a new subscriber is given no snapshot, or "served".
  std::string answer(const TlsFiles& tls, const std::string& name = {},
                     const v1::SubscribeRequest& request = {}) const {
    const auto certificates = load_certificates(tls);
    grpc::ClientContext context;
    const auto stub = v1::Verdicts::NewStub(open_channel(endpoint, certificates.get(), name));
    const auto stream = stub->Subscribe(&context, request);
    if (v1::Update update; stream->Read(&update)) return "served";
    return failure_reason(stream->Finish(), certificates.get());
  }

  lab::ReservedPort port;
  Endpoint endpoint = parse_agent_address(port.address());
  agent::Publisher publisher;
};

// As Kubernetes mounts a secret: fixed names that lead through one link, which it swaps.
class MountedSecret {
 public:
  explicit MountedSecret(const TlsFiles& first) { replace(first); }

  TlsFiles files() const { return {link_ / "ca", link_ / "certificate", link_ / "key"}; }

  void replace(const TlsFiles& next) {
    const fs::path version = folder_.path() / std::to_string(++versions_);
    fs::create_directory(version);
    fs::copy(next.ca, version / "ca");
    fs::copy(next.certificate, version / "certificate");
    fs::copy(next.key, version / "key");
    fs::create_directory_symlink(version, folder_.path() / "next");
    fs::rename(folder_.path() / "next", link_);
  }

 private:
  lab::ScratchDirectory folder_;
  fs::path link_ = folder_.path() / "data";
  int versions_ = 0;
};

void cut_in_half(const std::string& path) { fs::resize_file(path, fs::file_size(path) / 2); }

// Streams of any method, each held open after one empty request.
class HeldStreams {
 public:
  HeldStreams(const Endpoint& server, std::string method)
      : stub_{open_channel(server)}, method_{std::move(method)} {}

  ~HeldStreams() {
    for (Stream& stream : streams_) {
      stream.context.TryCancel();
      grpc::Status status;
      stream.call->Finish(&status, this);
      succeeds();
    }
    queue_.Shutdown();
    succeeds();
  }

  // Whether one more is answered.
  bool add() {
    Stream& stream = streams_.emplace_back();
    stream.call = stub_.PrepareCall(&stream.context, method_, &queue_);
    stream.call->StartCall(this);
    succeeds();
    const grpc::Slice nothing;
    grpc::ByteBuffer message{&nothing, 1};
    stream.call->Write(message, this);
    succeeds();
    grpc::ByteBuffer reply;
    stream.call->Read(&reply, this);
    return succeeds();
  }

 private:
  struct Stream {
    grpc::ClientContext context;
    std::unique_ptr<grpc::GenericClientAsyncReaderWriter> call;
  };

  bool succeeds() {
    void* tag = nullptr;
    bool ok = false;
    return queue_.Next(&tag, &ok) && ok;
  }

  grpc::CompletionQueue queue_;
  grpc::GenericStub stub_;
  std::string method_;
  std::list<Stream> streams_;
};

}  // namespace

TEST_CASE("each side of mutual TLS refuses a stranger, and the client is told why") {
  const CertificateAuthority ours;
  const CertificateAuthority theirs;
  const TlsFiles own = ours.issue("agent", "IP:127.0.0.1,DNS:agents.example");
  const TlsFiles client = ours.issue("client");
  const TlsFiles stranger = theirs.issue("client");
  const TlsFiles no_certificate{.ca = ours.certificate()};
  const TlsFiles foreign_certificate{ours.certificate(), stranger.certificate, stranger.key};

  const Server server{{.tls = own}};
  CHECK(server.answer(client) == "served");
  CHECK(server.answer(client, "agents.example") == "served");
  CHECK_THAT(server.answer(client, "other.example"), Contains("not for the name"));
  CHECK_THAT(server.answer(stranger), Contains("not from a trusted authority"));
  CHECK_THAT(server.answer(no_certificate), Contains("client certificate"));
  CHECK_THAT(server.answer(foreign_certificate), Contains("client certificate"));
  CHECK_THAT(server.answer(ours.issue_expired("old")), Contains("old.crt has expired"));
  CHECK_THAT(server.answer({}), Contains("may need TLS"));

  CHECK(Server{{.tls = own, .anonymous = true}}.answer(no_certificate) == "served");
  CHECK(Server{{.tls = {"", own.certificate, own.key}}}.answer(no_certificate) == "served");
  CHECK_THAT(Server{{.tls = ours.issue("misnamed", "DNS:agents.example")}}.answer(client),
             Contains("not for the name"));
  CHECK_THAT(Server{{.tls = ours.issue_expired("late")}}.answer(client), Contains("out of date"));
  CHECK_THAT(Server{}.answer(client), Contains("does not use TLS"));
}

TEST_CASE("the server takes up new TLS files, passes over bad ones, and drops no stream") {
  const CertificateAuthority first;
  const CertificateAuthority second;
  const TlsFiles first_client = first.issue("client");
  const TlsFiles second_client = second.issue("client");
  const TlsFiles renewed = second.issue("agent");
  MountedSecret secret{first.issue("agent")};
  Server server{{.tls = secret.files()}};
  lab::VerdictRecorder watcher{{.agents = {server.port.address()}, .tls = first_client}};
  watcher.await(State::ok);

  secret.replace({renewed.ca, renewed.certificate, first_client.key});
  CHECK(server.answer(first_client) == "served");
  for (const auto& path : {secret.files().ca, secret.files().certificate, secret.files().key}) {
    secret.replace(renewed);
    cut_in_half(path);
    CHECK(server.answer(first_client) == "served");
    fs::remove(path);
    CHECK(server.answer(first_client) == "served");
  }

  secret.replace(renewed);
  CHECK(server.answer(second_client) == "served");
  CHECK(server.answer({renewed.ca, first_client.certificate, first_client.key}) != "served");
  server.publisher.publish({.state = State::warn, .shard = "a:1", .sequence = 1});
  watcher.await(State::warn);
}

TEST_CASE("a gate takes up new TLS files without a restart") {
  const CertificateAuthority first;
  const CertificateAuthority second;
  MountedSecret secret{first.issue("client")};
  const Server server{{.tls = second.issue("agent")}};
  const Gate gate{{"a:1"}, {.agents = {server.port.address()}, .agent_tls = secret.files()}};
  REQUIRE(server.answer(secret.files()) != "served");
  CHECK_FALSE(gate.wait_for_agent(100ms));
  secret.replace(second.issue("client"));
  CHECK(gate.wait_for_agent(30s));
}

TEST_CASE("a client obeys no distant agent without TLS unless it is told to") {
  CHECK_THROWS_WITH((Gate{{"a:1"}, {.agents = {"agent.invalid:6479"}}}), Contains("insecure"));
}

TEST_CASE("the commands speak TLS, and name a bad file or a failed handshake in one line") {
  const CertificateAuthority authority;
  const TlsFiles own = authority.issue("agent");
  const TlsFiles client = authority.issue("client");
  const lab::ReservedPort redis;
  const lab::AgentProcess agent{with_tls({"--redis", redis.address()}, own)};
  CHECK(lab::eventually(
      [&] { return run_precog(with_tls({"status", agent.address()}, client)).status == 0; }));

  const lab::ScratchDirectory folder;
  const auto start = [&](const TlsFiles& files) {
    return with_tls({"agent", "--redis", redis.address(), "--listen", agent.address()}, files);
  };
  const std::vector<std::pair<std::vector<std::string>, std::string>> mistakes{
      {start({own.ca, own.certificate, ""}), "together"},
      {start({own.ca, own.certificate, client.key}), "client.key: it is not the key of"},
      {start({own.ca, own.key, own.certificate}), "agent.key: it holds no certificate"},
      {start({own.ca, own.certificate, own.certificate}), "agent.crt: it holds no private key"},
      {start({folder.path() / "absent", own.certificate, own.key}), "absent: No such file"},
      {start({folder.path(), own.certificate, own.key}), "Is a directory"},
      {start({folder.write("huge", std::string(2 << 20, 'x'))}), "limit of 1 MB"},
      {{"agent", "--redis", redis.address(), "--listen", agent.address(), "--admin", "ops"},
       "needs --tls-cert"},
      {with_tls({"status", agent.address()}, {.ca = CertificateAuthority{}.certificate()}),
       "No such file"},
      {with_tls({"status", agent.address()}, {.ca = client.certificate}), "trusted authority"},
  };
  for (const auto& [arguments, words] : mistakes) {
    const auto outcome = run_precog(arguments);
    CHECK(outcome.status == 1);
    CHECK_THAT(outcome.errors, Contains(words));
    CHECK(std::ranges::count(outcome.errors, '\n') == 1);
  }
}

TEST_CASE("a filter past a limit is refused, and the server goes on") {
  const Server server;
  const auto answer_to = [&](int names, std::size_t length) {
    v1::SubscribeRequest request;
    for (int i = 0; i < names; ++i) request.add_shards(std::string(length, 'a'));
    return server.answer({}, {}, request);
  };
  CHECK_THAT(answer_to(10'001, 1), Contains("10,000"));
  CHECK_THAT(answer_to(1, 301), Contains("300 bytes"));
  CHECK_THAT(answer_to(10'000, 300), Contains("larger than max"));
  CHECK(answer_to(10'000, 100) == "served");
  CHECK(answer_to(1, 300) == "served");
}

TEST_CASE("the agent itself refuses an order that would last too long") {
  const lab::ReservedPort redis;
  Watch watch{{"--redis", redis.address()}};
  watch.watcher.await(State::blind);
  // As control.proto tells other languages to dial it.
  const auto stub = v1::Control::NewStub(grpc::CreateChannel(
      "unix-abstract:precog/" + watch.agent.address(), grpc::InsecureChannelCredentials()));
  v1::DrainRequest request;
  request.set_shard(redis.address());
  request.set_duration_ms(GENERATE(3'600'001UL, UINT64_MAX));
  grpc::ClientContext context;
  v1::DrainResponse response;
  CHECK(stub->Drain(&context, request, &response).error_message() == "the longest time is 1h");
}

TEST_CASE("reflection streams are limited, and a place is freed when one ends") {
  const Server server;
  const std::string method = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo";
  {
    HeldStreams streams{server.endpoint, method};
    for (int i = 0; i < 16; ++i) REQUIRE(streams.add());
    CHECK_FALSE(streams.add());
    CHECK(server.answer({}) == "served");
  }
  CHECK(lab::eventually([&] { return HeldStreams{server.endpoint, method}.add(); }));
}

// The thread sanitizer cannot see gRPC's locks, and takes minutes to excuse so many bytes.
#ifndef __SANITIZE_THREAD__
TEST_CASE("a client takes a snapshot as large as that of 52,000 shards") {
  const lab::ReservedPort port;
  const Endpoint endpoint = parse_agent_address(port.address());
  agent::Publisher publisher{endpoint};
  // Each stands for a hundred shards of 400 bytes.
  for (int i = 1; i <= 520; ++i) {
    publisher.publish({.evidence = std::string(40'000, 'x'), .shard = "a:" + std::to_string(i)});
  }
  publisher.open();
  const Subscription subscription{{.agents = {port.address()}}};
  REQUIRE(subscription.wait_for_snapshot(60s));
  CHECK(subscription.verdicts().size() == 520);
}
#endif

}  // namespace precog
