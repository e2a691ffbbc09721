#pragma once

#include <asio/io_context.hpp>
#include <asio/thread_pool.hpp>
#include <memory>
#include <set>
#include <string_view>

#include "agent/lifetime.h"
#include "agent/sampling/sample_sink.h"
#include "common/periodic_trigger.h"
#include "host/host_reader.h"
#include "host/local_process.h"

namespace precog::agent {

// Makes one shard's HostStats. The files are read on another thread, since they may wait on a disk.
class HostSampler {
 public:
  HostSampler(asio::io_context& loop, asio::thread_pool& file_reader, const LocalProcess& process,
              Instant phase, SampleSink sink);

  void tick(Instant now, const models::ServerConfig& settings);

 private:
  asio::io_context& loop_;
  asio::thread_pool& file_reader_;
  const LocalProcess& process_;
  SampleSink sink_;
  PeriodicTrigger trigger_;
  std::shared_ptr<HostReader> reader_;  // Shared with the read in flight, if there is one.
  std::set<std::string_view> logged_gaps_;
  Lifetime lifetime_;
};

}  // namespace precog::agent
