#include "agent/http/status_server.h"

#include <format>

#include "agent/http/assets.h"
#include "agent/http/metrics.h"
#include "agent/http/page_data.h"
#include "agent/http/server.h"
#include "agent/log.h"
#include "agent/sinks/async_sink.h"
#include "agent/this_host.h"
#include "common/clock.h"
#include "common/text.h"

namespace precog {

Endpoint parse_http_address(std::string_view text) {
  Endpoint address = parse_agent_address(text);
  // Without a port of its own, the address would get the default gRPC port.
  if (!address.is_unix() && trimmed(text).ends_with(std::to_string(address.port))) return address;
  throw std::invalid_argument{"give a port or host:port, such as 127.0.0.1:9479"};
}

namespace agent {
namespace {

using Response = HttpServer::Response;

// The metrics are cached for this many times as long as they took to write. However often a large
// fleet is scraped, that takes at most a fifth of the thread, and health checks are answered in
// between.
constexpr int metrics_cache_factor = 4;

std::shared_ptr<const std::string> shared(std::string text) {
  return std::make_shared<const std::string>(std::move(text));
}

std::optional<std::string> parameter(const HttpServer::Query& query, const char* name) {
  const auto place = query.find(name);
  return place == query.end() ? std::nullopt : std::optional{place->second};
}

FleetQuery fleet_query(const HttpServer::Query& query) {
  const auto text = [&](const char* name) { return parameter(query, name).value_or(""); };
  return {.text = std::string{trimmed(text("find"))},
          .state = text("state"),
          .cluster = parameter(query, "cluster"),
          .offset = parse_number<std::size_t>(text("offset")).value_or(0)};
}

Response asset(std::string_view path) {
  for (const auto& [name, content] : page_assets()) {
    if (path != std::format("/{}", name)) continue;
    const char* type = name.ends_with(".js")    ? "text/javascript; charset=utf-8"
                       : name.ends_with(".css") ? "text/css; charset=utf-8"
                       : name.ends_with(".svg") ? "image/svg+xml"
                                                : "text/html; charset=utf-8";
    return {.type = type, .body = shared(std::string{content})};
  }
  return {.status = 404, .body = shared("not found; try /, /metrics, /healthz or /readyz\n")};
}

// Only the AsyncSink is called on the event loop. The rest runs on the worker's thread.
class StatusServer {
 public:
  StatusServer(asio::io_context& loop, const Endpoint& address, const DeliveryStats& deliveries,
               const Extension* extension)
      : deliveries_{deliveries},
        extension_{extension},
        server_{worker_, address, std::bind_front(&StatusServer::respond, this)},
        async_sink_{loop, worker_, AsyncSink::Samples::wanted,
                    [this](SinkEventQueue& queue) { stats_.read(queue); }} {}

  VerdictSink& sink() { return async_sink_; }

 private:
  Response respond(const std::string& path, const HttpServer::Query& query) {
    const char* json = "application/json";
    if (path == "/metrics") return metrics();
    if (path == "/healthz" || path == "/readyz") return health(path == "/readyz");
    if (path == "/data/fleet") {
      return {.type = json, .body = shared(fleet_json(stats_, status(), fleet_query(query)))};
    }
    if (path == "/data/shard") {
      const auto shard = parameter(query, "shard").value_or("");
      return {.type = json, .body = shared(shard_json(stats_, status(), shard))};
    }
    return asset(path == "/" ? "/index.html" : path);
  }

  Response metrics() {
    if (const Instant start = clock_now(); start >= metrics_until_) {
      metrics_ = shared(metrics_text(stats_, status()) +
                        (extension_ != nullptr ? extension_->metrics() : ""));
      metrics_until_ =
          clock_now() + std::min<Duration>(metrics_cache_factor * (clock_now() - start), 2s);
    }
    return {.type = "text/plain; version=0.0.4; charset=utf-8", .body = metrics_};
  }

  // Neither depends on the shards' health: an agent is most needed while they fail.
  Response health(bool must_be_ready) const {
    if (const AgentStatus agent = status(); !agent.is_live()) {
      return {.status = 503,
              .body = shared(std::format("the event loop has not turned for {}\n",
                                         models::describe(agent.loop_silence)))};
    }
    if (must_be_ready && stats_.shards().empty()) {
      return {.status = 503, .body = shared("no shard is known yet\n")};
    }
    return {.body = shared("ok\n")};
  }

  AgentStatus status() const {
    const Instant last_tick = async_sink_.last_loop_tick().value_or(started_);
    const Instant now = clock_now();
    return {now, wall_offset(), host_, PRECOG_VERSION, started_, now - last_tick, deliveries_};
  }

  const DeliveryStats& deliveries_;
  const Extension* extension_;
  const std::string host_ = host_name();
  const Instant started_ = clock_now();
  ShardStats stats_;
  std::shared_ptr<const std::string> metrics_;
  Instant metrics_until_;
  asio::io_context worker_{1};
  HttpServer server_;
  AsyncSink async_sink_;  // Last, so that its thread starts after the rest and stops before.
};

}  // namespace

std::shared_ptr<VerdictSink> start_status_server(asio::io_context& loop, const HttpOptions& options,
                                                 const DeliveryStats& deliveries,
                                                 const Extension* extension) {
  if (trimmed(options.address).empty()) return nullptr;
  const Endpoint address = parse_http_address(options.address);
  const auto server = std::make_shared<StatusServer>(loop, address, deliveries, extension);
  log::info(std::format("the page and /metrics are on http://{}/", address.name()));
  return {server, &server->sink()};
}

}  // namespace agent
}  // namespace precog
