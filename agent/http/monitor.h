#pragma once

#include <memory>

#include "agent/alerts/deliveries.h"
#include "agent/http/options.h"
#include "agent/sinks/async_sink.h"

namespace precog::agent {

// Serves the page, the metrics and the health checks for as long as the result lives. It knows only
// the verdicts that it is told. Returns nothing when off; throws std::exception if it cannot
// listen.
std::shared_ptr<VerdictSink> start_monitor(asio::io_context& loop, const HttpOptions& options,
                                           const Deliveries& deliveries);

}  // namespace precog::agent
