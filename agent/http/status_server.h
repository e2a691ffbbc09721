#pragma once

#include <asio/io_context.hpp>
#include <memory>

#include "agent/alerts/delivery_stats.h"
#include "agent/http/options.h"
#include "agent/sinks/verdict_sink.h"

namespace precog::agent {

// Serves the page, the metrics and the health checks from what is published to the result, until
// that is destroyed. Returns null if HTTP is off. Throws std::exception if it cannot listen.
std::shared_ptr<VerdictSink> start_status_server(asio::io_context& loop, const HttpOptions& options,
                                                 const DeliveryStats& deliveries);

}  // namespace precog::agent
