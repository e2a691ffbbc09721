#include "agent/sampling/host_sampler.h"

#include <asio/post.hpp>
#include <format>
#include <utility>

#include "agent/log.h"

namespace precog::agent {

HostSampler::HostSampler(asio::io_context& loop, asio::thread_pool& file_reader,
                         const LocalProcess& process, Instant phase, SampleSink sink)
    : loop_{loop},
      file_reader_{file_reader},
      process_{process},
      sink_{std::move(sink)},
      trigger_{1s, phase} {}

void HostSampler::tick(Instant now, const models::ServerConfig& settings) {
  if (!trigger_.due(now)) return;
  const auto pid = process_.pid();
  if (!pid) {
    if (std::exchange(reader_, nullptr)) sink_(models::HostStats{});
    return;
  }
  if (reader_.use_count() > 1) return;
  if (!reader_ || reader_->pid() != *pid) reader_ = std::make_shared<HostReader>(*pid);
  auto deliver = lifetime_.guard(
      [this](const std::shared_ptr<HostReader>& reader, const models::HostStats& host) {
        if (reader != reader_) return;
        for (const auto gap : reader->gaps()) {
          if (!logged_gaps_.insert(gap).second) continue;
          log::info(std::format("the server with PID {}: {}", reader->pid(), gap));
        }
        sink_(host);
      });
  asio::post(file_reader_, [deliver, &loop = loop_, now, settings, reader = reader_]() mutable {
    const models::HostStats host = reader->read(now, settings);
    asio::post(loop,
               [deliver, host, reader = std::move(reader)]() mutable { deliver(reader, host); });
  });
}

}  // namespace precog::agent
