#pragma once

#include <asio/io_context.hpp>
#include <string>

#include "agent/sinks/verdict_sink.h"

namespace precog::agent {

// A program that runs an agent within itself, as the proxy does. It gets each of that agent's
// verdicts, and shares its signals, its page and its metrics.
class Extension : public VerdictSink {
 public:
  // What it publishes to `monitoring`, from the loop's thread, is shown with the agent's own.
  virtual void start(asio::io_context& loop, VerdictSink& monitoring) = 0;
  // Called at SIGTERM or SIGINT. It must stop the loop, now or later.
  virtual void stop() = 0;
  // In Prometheus's text format. Called on the HTTP thread.
  virtual std::string metrics() const = 0;
};

}  // namespace precog::agent
